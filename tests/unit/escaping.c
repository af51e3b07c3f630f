#include "base/json.h"
#include "format/values.h"
#include "tests/support/suite.h"

/* cJSON escapes the same characters in the same way, a byte at a time. The copy has no byte to
 * spare, so that reading past its end shows. */
static void check_against_cjson(const char *string, size_t alignment)
{
    size_t size = strlen(string);
    g_autofree char *exact = g_malloc(MAX(alignment + size, 1));
    memmove(exact + alignment, string, size * sizeof *string);
    g_autoptr(GString) out = g_string_set_size(g_string_new(NULL), alignment);
    append_json_string(out, (Bytes){exact + alignment, size});

    g_autoptr(cJSON) value = cJSON_CreateString(string);
    g_autofree char *expected = json_print(value);
    if (!g_str_equal(out->str + alignment, expected) || out->len != alignment + strlen(expected))
        ck_abort_msg("wrote %.200s for %.200s", out->str + alignment, expected);
}

TEST(every_byte_is_escaped_at_every_place)
{
    for (int byte = 1; byte < 256; byte++) {
        for (size_t place = 0; place < 40; place++) {
            g_autofree char *string = g_strnfill(40, 'a');
            string[place] = (char)byte;
            check_against_cjson(string, 0);
        }
    }
}

static char *random_string(GRand *random, size_t size)
{
    static const char AWKWARD[] = "\"\\\n\t\001\037 \177\200\377";
    char *string = g_strnfill(size, 'x');
    int one_in = g_rand_int_range(random, 1, 30);
    for (size_t i = 0; i < size; i++) {
        if (g_rand_int_range(random, 0, one_in) == 0)
            string[i] = AWKWARD[g_rand_int(random) % strlen(AWKWARD)];
    }
    return string;
}

TEST(every_length_and_alignment_is_escaped)
{
    GRand *random = seeded_random();
    for (size_t size = 0; size <= 300; size++) {
        for (size_t alignment = 0; alignment < 16; alignment++) {
            g_autofree char *string = random_string(random, size);
            check_against_cjson(string, alignment);
        }
    }
}

TEST(long_strings_are_escaped_across_stretches)
{
    GRand *random = seeded_random();
    for (size_t edge = 16 << 10; edge <= 64 << 10; edge += 16 << 10) {
        for (size_t size = edge - 2; size <= edge + 17; size++) {
            g_autofree char *mixed = random_string(random, size);
            g_autofree char *longest = g_strnfill(size, '\001');
            check_against_cjson(mixed, 1);
            check_against_cjson(longest, 0);
        }
    }
}

TEST(a_nul_is_escaped_too)
{
    g_autoptr(GString) out = g_string_new(NULL);
    append_json_string(out, (Bytes){"a\0b", 3});
    ck_assert_str_eq(out->str, "\"a\\u0000b\"");
}
