/* POST /api/warehouse/check, for an export that goes through Stado. */
#include "tests/support/scenes.h"

#define CHECK "/api/warehouse/check"
#define DEFINITION \
    "'source':'web_analytics_events','project_id':'acme-data','dataset_id':'echo','table_id':'t'"

static const cJSON *check(Rig *rig, const char *id)
{
    return call(rig->server, 200, "POST", CHECK, text("{'export_id':'%s'}", id));
}

/* The messages of the checks with this name and status. */
static const char *findings(const cJSON *answer, const char *name, const char *status)
{
    const char *messages = "";
    for (const cJSON *each = json_get(answer, "checks")->child; each != NULL; each = each->next) {
        if (g_str_equal(json_text(each, "name"), name) &&
            g_str_equal(json_text(each, "status"), status))
            messages = text("%s %s", messages, json_text(each, "message"));
    }
    return messages;
}

TEST(a_check_counts_the_rows_waiting_and_loads_none)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 7, AN_HOUR_AGO);
    const char *id = rig_export(rig, "");
    const cJSON *answer = check(rig, id);
    ck_assert(json_flag(answer, "ok"));
    assert_count(answer, "rows_waiting", 7);
    assert_contains(findings(answer, "table", "skipped"), "Google credentials");
    ck_assert_int_eq(rows_stored(rig), 0);
    assert_contains(member(listed_export(rig->server, id), "latest_run"), "null");

    run_loading(rig->server, id, 7);
    add_events(rig->database, 2, "now()");
    assert_count(check(rig, id), "rows_waiting", 2);
}

TEST(a_definition_is_checked_without_being_stored)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 3, "timestamptz '2020-01-01Z' + i * interval '1 day'");
    const cJSON *answer =
        call(rig->server, 200, "POST", CHECK, "{" DEFINITION ",'start_from':'2020-01-03'}");
    ck_assert(json_flag(answer, "ok"));
    assert_count(answer, "rows_waiting", 2);
    answer = call(rig->server, 200, "POST", CHECK, "{" DEFINITION ",'exclude':['nope']}");
    assert_contains(findings(answer, "source", "failed"), "exclude names nope");
    assert_error(call(rig->server, 400, "POST", CHECK, "{}"), "is required");
    call(rig->server, 404, "POST", CHECK, "{'export_id':'nope'}");
    assert_sql(rig->database, "0", "SELECT count(*) FROM warehouse_exports");
}

TEST(a_check_names_what_is_wrong_with_the_source_and_its_cure)
{
    Rig *rig = rig_on(database_new());
    const char *role, *url = least_role(rig->database, &role);
    rig_serve(rig, VIA_STADO, WORDS(text("ECHO_DATABASE_URL=%s", url)));
    const char *id = rig_export(rig, "");
    sql(rig->database, "DROP INDEX web_analytics_events_received_at_idx");
    const cJSON *answer = check(rig, id);
    ck_assert(json_flag(answer, "ok"));
    assert_contains(findings(answer, "index", "warning"), "CREATE INDEX");
    assert_contains(findings(answer, "transactions", "ok"), "visible");

    sql(rig->database, "ALTER TABLE web_analytics_events ENABLE ROW LEVEL SECURITY");
    answer = check(rig, id);
    ck_assert(!json_flag(answer, "ok"));
    assert_contains(findings(answer, "source", "failed"), "BYPASSRLS");
    assert_contains(member(answer, "rows_waiting"), "null");
    assert_contains(findings(answer, "credentials", "ok"), "Stado");
}

TEST(a_check_finds_bad_credentials)
{
    static const char *const SETTINGS[][2] = {
        {"ECHO_STADO_INTEGRATION_TOKEN=not-the-token", "401"},
        {"STADO_INTEGRATION_API_URL=http://127.0.0.1:1", "no answer"},
    };
    Rig *rig = rig_start(VIA_STADO, NULL);
    const char *id = rig_export(rig, "");
    for (size_t i = 0; i < G_N_ELEMENTS(SETTINGS); i++) {
        rig_serve(rig, VIA_STADO, WORDS(SETTINGS[i][0]));
        const cJSON *answer = check(rig, id);
        ck_assert(!json_flag(answer, "ok"));
        assert_contains(findings(answer, "credentials", "failed"), SETTINGS[i][1]);
    }
}

TEST(a_check_finds_a_changed_hash_key)
{
    Rig *rig = rig_start(VIA_STADO, WORDS("ECHO_HASH_KEY=first key"));
    const char *id = rig_export(rig, "'hash':['url']");
    ck_assert(json_flag(check(rig, id), "ok"));
    rig_serve(rig, VIA_STADO, WORDS("ECHO_HASH_KEY=second key"));
    assert_contains(findings(check(rig, id), "hash key", "failed"), "has changed");
}
