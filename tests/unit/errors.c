#include "base/error.h"
#include "tests/support/suite.h"

static const char *quoting(const char *words)
{
    g_autofree char *quote = error_quote(words);
    return text("it said: %s.", quote);
}

TEST(a_quotation_shows_only_where_it_is_asked_for)
{
    g_autofree char *full = error_with_quotes(quoting(" a\r\nvalue\n"));
    g_autofree char *safe = error_without_quotes(quoting("a value"));
    ck_assert_str_eq(full, "it said: a  value.");
    ck_assert_str_eq(safe, "it said: [see the report].");
}

TEST(quoted_words_cannot_end_their_own_quotation)
{
    g_autofree char *safe = error_without_quotes(quoting("one\003 secret \002two"));
    ck_assert_str_eq(safe, "it said: [see the report].");
}

TEST(a_quotation_is_bounded_and_valid_wherever_it_is_cut)
{
    g_autoptr(GString) words = g_string_new("\xff");
    while (words->len < 10000)
        g_string_append(words, "😀");
    for (int shift = 0; shift < 4; shift++) {
        g_autofree char *full = error_with_quotes(quoting(g_string_prepend_c(words, 'x')->str));
        ck_assert(g_utf8_validate(full, -1, NULL));
        ck_assert_uint_lt(strlen(full), 2100);
        ck_assert(g_str_has_suffix(full, "…."));
    }
}

TEST(an_error_keeps_its_kind_as_it_is_passed_on)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GError) error = NULL;
    ck_assert(!error_is(cause, ERROR_FAILED));
    ck_assert(!error_set(&cause, ERROR_CONFLICT, "run %d", 7));
    ck_assert(!error_pass(&error, &cause));
    ck_assert(cause == NULL && error_is(error, ERROR_CONFLICT) && !error_is(error, ERROR_FAILED));
    ck_assert_str_eq(error->message, "run 7");
}
