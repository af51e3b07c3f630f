/* The fuzz targets, over their seeds and past findings, and over seeded damage to those. */
#include "tests/fuzz/targets.h"
#include "tests/support/suite.h"

enum { DAMAGED_COPIES = 200 };

/* In a block of exactly its size, so that a read past the end is caught. */
static void run_on(const FuzzTarget *target, const char *data, size_t size)
{
    g_autofree char *copy = g_memdup2(data, size);
    target->run((Bytes){size > 0 ? copy : "", size});
}

static void run_damaged(const FuzzTarget *target, Bytes seed, GRand *random)
{
    g_autoptr(GString) input = g_string_new_len(seed.data, (gssize)seed.size);
    int at = g_rand_int_range(random, 0, (int)seed.size);
    int length = g_rand_int_range(random, 0, (int)seed.size - at + 1);
    if (g_rand_boolean(random))
        g_string_erase(input, at, length);
    else
        input->str[at] = (char)g_rand_int(random);
    run_on(target, input->str, input->len);
}

TEST(every_target_survives_its_seeds_whole_and_damaged)
{
    for (const FuzzTarget *target = FUZZ_TARGETS; target->name != NULL; target++) {
        const char *folder = text("tests/fuzz/seeds/%s", target->name);
        g_autoptr(GDir) seeds = g_dir_open(folder, 0, NULL);
        ck_assert_msg(seeds != NULL, "%s is missing", folder);
        for (const char *name; (name = g_dir_read_name(seeds)) != NULL;) {
            g_autofree char *seed = NULL;
            size_t size = 0;
            ck_assert(g_file_get_contents(text("%s/%s", folder, name), &seed, &size, NULL));
            run_on(target, seed, size);
            GRand *random = seeded_random();
            for (int i = 0; i < DAMAGED_COPIES; i++)
                run_damaged(target, (Bytes){seed, size}, random);
        }
    }
}

TEST(the_judge_of_json_tells_sound_from_broken)
{
    static const char *const BROKEN[] = {"",       "01",      "1.",       "[1,]", "{\"a\"}",
                                         "\"\n\"", "\"\\x\"", "\"\xff\"", "1 2",  "NaN"};
    ck_assert(is_json(bytes_of(" {\"a\":[1,-0.5E+3,null,{},[ ]],\"\\u0000\":\"ż\\n\"}\n")));
    for (size_t i = 0; i < G_N_ELEMENTS(BROKEN); i++)
        ck_assert_msg(!is_json(bytes_of(BROKEN[i])), "%s", BROKEN[i]);
}
