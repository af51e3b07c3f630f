/* The routes' answers and refusals. None of these needs a destination. */
#include "tests/support/server.h"

#define NO_EXPORT "00000000-0000-4000-8000-000000000000"
#define SOURCE "'source':'automation_audit'"
#define TABLE SOURCE ",'project_id':'acme-data','dataset_id':'echo','table_id':'audit'"
#define WHOLE TABLE ",'every_hours':1,'created_by':'ops'"
#define HOURS "every_hours must be a positive whole number: how many hours apart the export runs; "

static const char *refusal(const Server *server, long status, const char *method, const char *path,
                           const char *body)
{
    return json_text(call(server, status, method, path, body), "error");
}

static const char *const BAD_DEFINITIONS[][2] = {
    {"{}", "source is required: "},
    {"{'source':'users'}", "source must be one of web_analytics_events, mobile_analytics_events, "
                           "automation_audit, integration_failures; got users"},
    {"{" SOURCE ",'every_hours':0}", "project_id is required: "},
    {"{" SOURCE ",'project_id':7}", "project_id must be a string; got 7"},
    {"{" SOURCE ",'project_id':'acme-data','dataset_id':' '}", "dataset_id is required: "},
    {"{" SOURCE ",'project_id':'acme-data','dataset_id':'a.b'}", "dataset_id must be"},
    {"{" SOURCE ",'project_id':'acme-data','dataset_id':'echo'}", "table_id is required: "},
    {"{" TABLE ",'every_hours':0}", HOURS "got 0"},
    {"{" TABLE ",'every_hours':1.5}", HOURS "got 1.5"},
    {"{" TABLE ",'every_hours':'often'}", HOURS "got often"},
    {"{" TABLE ",'every_hours':4294967297}", HOURS "got 4294967297"},
    {"{" TABLE ",'every_hours':1}", "created_by is required: an internal caller has no signed-in "
                                    "user, so it names who is acting"},
    {"{" WHOLE ",'tabel_id':'x'}", "tabel_id is not a field of this call"},
    {"{" WHOLE ",'every_hours':2}", "every_hours is given twice"},
    {"{" WHOLE ",'start_from':'2999-01-01'}", "start_from is in the future"},
    {"{" WHOLE ",'new_columns':'ask'}", "new_columns must be allow or hold"},
    {"{" WHOLE ",'paused':'maybe'}", "paused must be true or false"},
    {"{" WHOLE ",'start_from':'01/02/2027'}", "start_from must be a date or a time"},
    {"{" WHOLE ",'columns':['nope']}", "columns names nope, which is not a column"},
    {"{" WHOLE ",'columns':[1]}", "columns must be an array"},
    {"{" WHOLE ",'exclude':['id']}", "exclude can't name id"},
    {"{" WHOLE ",'hash':['occurred_at']}", "hash can't name occurred_at"},
    {"{" WHOLE ",'hash':['outcome']}", "set ECHO_HASH_KEY"},
    {"{" WHOLE ",'max_bad_rows':-1}", "max_bad_rows must be a whole number"},
    {"{" WHOLE ",'via':'post'}", "via must be stado or google"},
    {"{" WHOLE, "not valid JSON"},
    {"{'source':'\xff'}", "invalid UTF-8"},
    {"{'source':'a\\u0000'}", "a NUL character"},
    {"[]", "must be a JSON object"},
};

TEST(a_bad_definition_is_refused_at_its_first_bad_field)
{
    Database *database = database_new();
    Server *server = server_start(database, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(BAD_DEFINITIONS); i++)
        assert_contains(refusal(server, 400, "POST", EXPORTS, BAD_DEFINITIONS[i][0]),
                        BAD_DEFINITIONS[i][1]);
    assert_sql(database, "0", "SELECT count(*) FROM warehouse_exports");
}

TEST(bad_requests_name_their_cause)
{
    Server *server = server_start(database_new(), NULL);
    g_autofree char *huge = g_strnfill((1 << 20) + 1, ' '), *deep = g_strnfill(100000, '[');
    assert_contains(refusal(server, 413, "POST", EXPORTS, huge), "1 MiB");
    assert_contains(refusal(server, 400, "POST", EXPORTS, deep), "nesting");
    assert_contains(refusal(server, 400, "GET", RUNS "?export_id=a%00", NULL), "NUL");
    assert_contains(refusal(server, 400, "GET", RUNS "?export_id=%ff", NULL), "UTF-8");
    assert_contains(refusal(server, 400, "GET", RUNS "?exportid=1", NULL), "exportid");
    assert_contains(refusal(server, 400, "GET", RUNS "?export_id=1&limit=0", NULL), "limit");
    assert_contains(refusal(server, 400, "POST", RUNS, "{'export_id':'1','wait':2}"), "wait");
    assert_contains(refusal(server, 405, "PUT", EXPORTS, "{}"), "GET, POST");
    assert_contains(refusal(server, 404, "GET", "/api/%ff", NULL), "no route");
}

TEST(an_unknown_export_is_not_found_on_any_route)
{
    static const char *const CALLS[][2] = {
        {"GET", RUNS}, {"POST", RUNS}, {"DELETE", RUNS}, {"PATCH", EXPORTS}, {"DELETE", EXPORTS}};
    Server *server = server_start(database_new(), NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CALLS); i++) {
        const char *method = CALLS[i][0], *path = CALLS[i][1];
        assert_contains(refusal(server, 400, method, path, NULL), "export_id is required: ");
        assert_contains(refusal(server, 404, method, text("%s?export_id=" NO_EXPORT, path), NULL),
                        "no warehouse export has id " NO_EXPORT);
        assert_contains(refusal(server, 404, method, text("%s?export_id=o%%27x", path), NULL),
                        "no warehouse export has id o'x");
    }
}

TEST(each_bearer_opens_only_its_own_routes)
{
    static const char *const BEARERS[] = {NULL, INTERNAL_BEARER "x", READ_BEARER, CRON_BEARER,
                                          INTERNAL_BEARER};
    static const struct {
        const char *method, *path;
        long statuses[G_N_ELEMENTS(BEARERS)];
    } CALLS[] = {
        {"GET", "/healthz", {200, 200, 200, 200, 200}},
        {"GET", EXPORTS, {401, 401, 200, 403, 200}},
        {"GET", RUNS, {401, 401, 400, 403, 400}},
        {"POST", EXPORTS, {401, 401, 403, 403, 400}},
        {"PATCH", EXPORTS, {401, 401, 403, 403, 400}},
        {"DELETE", EXPORTS, {401, 401, 403, 403, 400}},
        {"POST", RUNS, {401, 401, 403, 403, 400}},
        {"DELETE", RUNS, {401, 401, 403, 403, 400}},
        {"GET", CRON, {401, 401, 403, 200, 200}},
        {"POST", CRON, {401, 401, 403, 200, 200}},
    };
    Server *server = server_start(database_new(), NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CALLS); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(BEARERS); j++) {
            long status = call_as(server, BEARERS[j], CALLS[i].method, CALLS[i].path, NULL).status;
            ck_assert_msg(status == CALLS[i].statuses[j], "%s %s with bearer %zu gave %ld",
                          CALLS[i].method, CALLS[i].path, j, status);
        }
    }
    assert_lacks(server_log(server), "0123456789abcdef");
}

TEST(an_export_is_created_listed_and_removed)
{
    Database *database = database_new();
    Server *server = server_start(database, NULL);
    const char *id = create_export(server, "'source':' Web_Analytics_Events ','every_hours':'6',"
                                           "'project_id':'example.com:data','table_id':'żółw 1-a',"
                                           "'created_by':'Zoë \\\\ %s'");
    const char *export = printed(listed_export(server, id));
    assert_contains(export, "\"source\":\"web_analytics_events\"");
    assert_contains(export, "\"table_id\":\"żółw 1-a\"");
    assert_contains(export, "\"every_hours\":6,");
    assert_contains(export, "\"created_by\":\"Zoë \\\\ %s\"");
    assert_contains(export, "\"exported_through\":null");
    assert_contains(export, "\"latest_run\":null");
    assert_contains(member(call(server, 200, "GET", EXPORTS, NULL), "sources"),
                    "[\"web_analytics_events\",\"mobile_analytics_events\",\"automation_audit\","
                    "\"integration_failures\"]");

    const cJSON *report = run_export(server, id, "failed");
    const cJSON *removed = call(server, 200, "DELETE", text(EXPORTS "?id=%s", id), NULL);
    assert_contains(member(removed, "runs"), printed(report));
    assert_sql(database, "0",
               "SELECT count(*) FROM (SELECT FROM warehouse_exports UNION ALL SELECT FROM "
               "warehouse_runs UNION ALL SELECT FROM warehouse_checkpoints) kept");
}

TEST(a_second_export_into_one_table_is_refused)
{
    Server *server = server_start(database_new(), NULL);
    const char *id = json_text(call(server, 201, "POST", EXPORTS, "{" WHOLE "}"), "id");
    assert_contains(refusal(server, 409, "POST", EXPORTS, "{" WHOLE "}"), id);
    create_export(server, "'table_id':'audit'");
}

TEST(reports_come_newest_first_in_pages)
{
    Server *server = server_start(database_new(), NULL);
    const char *id = create_export(server, ""), *runs = text(RUNS "?export_id=%s", id);
    const cJSON *first = run_export(server, id, "failed");
    const cJSON *second = run_export(server, id, "failed");
    const cJSON *third = run_export(server, id, "failed");
    assert_contains(printed(call(server, 200, "GET", text("%s&limit=2", runs), NULL)),
                    text("[%s,%s]", printed(third), printed(second)));
    assert_contains(printed(call(server, 200, "GET",
                                 text("%s&before=%s", runs, json_text(second, "id")), NULL)),
                    text("[%s]", printed(first)));
    assert_contains(refusal(server, 404, "GET", text("%s&before=x", runs), NULL), "no run");
    ck_assert(g_regex_match_simple("^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{6}Z$",
                                   json_text(first, "started_at"), 0, 0));
}

TEST(text_that_the_database_cannot_hold_is_a_bad_request)
{
    Server *server = server_start(database_in("LATIN1"), NULL);
    assert_contains(
        refusal(server, 400, "POST", EXPORTS, "{" TABLE ",'every_hours':1,'created_by':'Łucja'}"),
        "LATIN1");
    const char *id = create_export(server, "'created_by':'Zoë'");
    assert_contains(json_text(listed_export(server, id), "created_by"), "Zoë");
}
