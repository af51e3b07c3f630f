#include "google/names.h"

#include "base/http.h"
#include "tests/support/database.h"
#include "tests/support/suite.h"

static const struct {
    bool (*check)(const char *id, GError **error);
    const char *id;
    bool sound;
} IDS[] = {
    {check_project_id, "acme-1", true},
    {check_project_id, "example.com:data", true},
    {check_project_id, "a23456789012345678901234567890", true},
    {check_project_id, "a234567890123456789012345678901", false},
    {check_project_id, "short", false},
    {check_project_id, "1acme-data", false},
    {check_project_id, "acme-data-", false},
    {check_project_id, "acme-data\n", false},
    {check_project_id, "acme/../data", false},
    {check_dataset_id, "_Echo_1", true},
    {check_dataset_id, "echo-1", false},
    {check_dataset_id, "żółw", false},
    {check_dataset_id, "", false},
    {check_table_id, "żółw 事件-1_a", true},
    {check_table_id, "a.b", false},
    {check_table_id, "a`b", false},
    {check_table_id, "events$2027", false},
    {check_table_id, "a\n", false},
    {check_table_id, "\xff", false},
};

TEST_EACH(ids_follow_bigquerys_rules, IDS)
{
    g_autoptr(GError) error = NULL;
    ck_assert(IDS[_i].check(IDS[_i].id, &error) == IDS[_i].sound);
    if (!IDS[_i].sound)
        assert_contains(error->message, "_id must be");
}

TEST(an_id_may_have_1024_bytes)
{
    g_autofree char *id = g_strnfill(1025, 'a');
    ck_assert(!check_dataset_id(id, NULL) && !check_table_id(id, NULL));
    ck_assert(check_dataset_id(id + 1, NULL) && check_table_id(id + 1, NULL));
}

TEST(quoted_text_stays_text_in_sql)
{
    static const char AWKWARD[] = "a'b\"c\\'; --$1";
    Database *database = database_new();
    g_autofree char *literal = pg_quote_text(AWKWARD), *name = pg_quote_name(AWKWARD);
    sql(database, "SET standard_conforming_strings = off");
    assert_contains(sql(database, "SELECT %s", literal), AWKWARD);
    assert_contains(sql(database, "SELECT json_object_keys(to_json(t)) FROM (SELECT 1 %s) t", name),
                    AWKWARD);
}

/* These only parse: nothing is contacted. */
TEST(plain_http_is_only_for_loopback)
{
    ck_assert(http_check_url("URL", "https://stado.invalid/base", false, NULL));
    ck_assert(http_check_url("URL", "http://127.0.0.1:1", false, NULL));
    ck_assert(http_check_url("URL", "http://[::1]:1", false, NULL));
    ck_assert(!http_check_url("URL", "http://stado.invalid", false, NULL));
    ck_assert(!http_check_url("URL", "http://127.0.0.1.invalid", false, NULL));
    ck_assert(!http_check_url("URL", "stado.invalid", false, NULL));
}
