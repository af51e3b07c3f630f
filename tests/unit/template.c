#include "base/template.h"

#include "tests/support/suite.h"

static const char *rendered(const char *source)
{
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_insert(values, g_strdup("a"), g_strdup("1"));
    g_hash_table_insert(values, g_strdup("żółw"), g_strdup("{{a}}"));
    g_autoptr(Template) template = template_parse(source);
    g_autoptr(GError) error = NULL;
    g_autofree char *result = template_render(template, values, &error);
    return text("%s", result != NULL ? result : error->message);
}

static const char *const CASES[][2] = {
    {"", ""},
    {"{{a}}{{ a }}{{.a}}{{\t.a }}", "1111"},
    {"{{ .żółw }}", "{{a}}"},
    {"{{{a}}}", "{1}"},
    {"'{{1,2},{3,4}}' '{{a,b},{c,d}}' '{{a},{b}}' '{{7}}' '{\"x\":{\"y\":1}}' {{",
     "'{{1,2},{3,4}}' '{{a,b},{c,d}}' '{{a},{b}}' '{{7}}' '{\"x\":{\"y\":1}}' {{"},
    {"{{ A }}", "{{A}} has no value"},
    {"{{ last-value ts }}", "{{last-value ts}} has no value"},
};

TEST_EACH(placeholders_are_filled_and_other_braces_stay, CASES)
{
    ck_assert_str_eq(rendered(CASES[_i][0]), CASES[_i][1]);
}

TEST(an_unknown_placeholder_is_found_with_its_place)
{
    g_autoptr(Template) template = template_parse("{{a}} {{ .b }}");
    ck_assert_uint_eq(template_unknown(template, (const char *[]){"a", NULL})->offset, 6);
    ck_assert_ptr_null(template_unknown(template, (const char *[]){"a", "b", NULL}));
}

TEST(parsing_accounts_for_every_byte)
{
    static const char *const PIECES[] = {"{", "}", "{{", "}}", "a", ".", " ", "\n", "ż", ","};
    GRand *random = seeded_random();
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) source = g_string_new(NULL);
        for (int i = g_rand_int_range(random, 0, 14); i > 0; i--)
            g_string_append(source, PIECES[g_rand_int_range(random, 0, G_N_ELEMENTS(PIECES))]);
        g_autoptr(Template) template = template_parse(source->str);
        size_t at = 0;
        for (size_t i = 0; i < template->count; i++) {
            at += template->at[i].before.size;
            ck_assert_uint_eq(template->at[i].offset, at);
            ck_assert(g_str_has_prefix(source->str + at, "{{"));
            at = (size_t)(strstr(source->str + at, "}}") + 2 - source->str);
        }
        ck_assert_str_eq(source->str + at, template->tail.data);
    }
}
