/* Runs through Stado: what goes, and what happens when Stado refuses. */
#include "run/source_export.h"
#include "tests/support/scenes.h"

#define FAILED "Stado content integration google.bigquery.insert failed with HTTP "

TEST(a_run_loads_every_row_and_the_next_only_new_ones)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_sample_events(rig->database, 6000);
    const char *id = rig_export(rig, "");
    const cJSON *first = run_loading(rig->server, id, 6000);
    assert_no_warning(first);
    assert_contains(member(first, "from_time"), "null");
    assert_contains(member(first, "through_time"), member(first, "started_at"));
    assert_contains(member(listed_export(rig->server, id), "exported_through"),
                    member(first, "started_at"));

    add_events(rig->database, 7, "now()");
    assert_contains(member(run_loading(rig->server, id, 7), "from_time"),
                    member(first, "started_at"));
    unsigned calls = fake_calls(rig->fake, INSERT);
    run_loading(rig->server, id, 0);
    ck_assert_uint_eq(fake_calls(rig->fake, INSERT), calls);
    assert_delivered(rig, 6007);
    assert_sql(rig->warehouse, "t",
               "SELECT bool_and(_insert_id = 'web_analytics_events:' || id) FROM " EVENTS);
}

TEST(all_four_sources_load)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 1, "now()");
    sql(rig->database,
        "INSERT INTO mobile_analytics_events (app_id, event_name) VALUES ('app', 'open');"
        "INSERT INTO automation_audit (automation, outcome) VALUES ('mail', 'done');"
        "INSERT INTO integration_failures (integration, message) VALUES ('crm', 'down')");
    for (const EchoSource *source = ECHO_SOURCES; source->name != NULL; source++) {
        const char *name = source->name;
        run_loading(rig->server, rig_export(rig, text("'source':'%s','table_id':'%s'", name, name)),
                    1);
        assert_same_rows(rig, name, text("acme-data.echo.%s", name), 1);
    }
}

TEST(only_a_first_run_warns_of_an_empty_source)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    const char *id = rig_export(rig, "");
    assert_warns(run_loading(rig->server, id, 0), "web_analytics_events is empty");
    assert_no_warning(run_loading(rig->server, id, 0));
}

static const struct {
    const char *times;
    int marked;
} FAILURES[] = {
    {"now() - interval '1 hour' + i * interval '1 ms'", 1},
    {"now() - interval '1 hour' + i * interval '1 ms'", 4500},
    {"now() - interval '1 hour' + i * interval '1 ms'", 6000},
    {"now() - interval '1 minute' + i * interval '1 ms'", 6000}, /* above the horizon */
    {"now() - interval '1 hour'", 3000},
    {"now() - interval '1 hour' - i % 3 * interval '1 s'", 6000},
};

TEST_EACH(the_run_after_a_failed_one_sends_only_what_was_not_taken, FAILURES)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    sql(rig->database,
        "INSERT INTO web_analytics_events (site_id, event_name, received_at) SELECT 'site',"
        " CASE i WHEN %d THEN 'marked' ELSE 'event' END, %s FROM generate_series(1, 6000) i",
        FAILURES[_i].marked, FAILURES[_i].times);
    const char *id = rig_export(rig, "");
    rig->fake->stado_body_cap = 100 << 10;
    refuse_requests_with(rig, "marked");
    run_export(rig->server, id, "failed");
    const cJSON *failed = run_export(rig->server, id, "failed");
    assert_error(failed, FAILED "400: {\"ok\":false");
    int64_t taken = rows_stored(rig);
    assert_count(failed, "loaded_rows", taken);
    assert_contains(member(listed_export(rig->server, id), "exported_through"), "null");

    fake_mend(rig->fake);
    const cJSON *done = run_loading(rig->server, id, 6000);
    assert_count(done, "resumed_rows", taken);
    assert_no_warning(done);
    assert_count(run_loading(rig->server, id, 0), "resumed_rows", 0);
    assert_delivered(rig, 6000);
}

TEST(passing_refusals_are_tried_again)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 10, "now()");
    fake_inject(rig->fake, .call = INSERT, .times = 1, .status = 429, .body = "slow down");
    fake_inject(rig->fake, .call = INSERT, .times = 2, .status = 503, .body = "away");
    assert_no_warning(run_loading(rig->server, rig_export(rig, ""), 10));
    ck_assert_uint_ge(fake_calls(rig->fake, INSERT), 3);
    assert_delivered(rig, 10);
}

TEST(after_a_passing_fault_only_the_listed_rows_go_again)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 10, "now()");
    fake_inject(rig->fake, .call = INSERT, .times = 1, .status = 502,
                .body = "{\"ok\":false,\"error\":{\"code\":\"rows_refused\",\"insertErrors\":["
                        "{\"index\":0,\"errors\":[{\"reason\":\"timeout\"}]},"
                        "{\"index\":7,\"errors\":[{\"reason\":\"backendError\"}]}]}}");
    run_loading(rig->server, rig_export(rig, ""), 10);
    ck_assert_int_eq(rows_stored(rig), 2); /* the answer above stored none */
}

TEST(a_page_whose_reply_is_lost_goes_again_under_the_same_ids)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 10, "now()");
    fake_inject(rig->fake, .call = INSERT, .times = 1, .serve = true, .hang_up = true);
    assert_warns(run_loading(rig->server, rig_export(rig, ""), 10), "same insert ids");
    assert_sql(rig->warehouse, "20|10", "SELECT count(*), count(DISTINCT _insert_id) FROM " EVENTS);
}

TEST(a_page_that_is_taken_but_not_recorded_stops_the_run_and_is_owned_up_to)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 500, "now()");
    const char *id = rig_export(rig, "");
    use_small_pages(rig);
    sql(rig->database, "ALTER TABLE warehouse_ledger ADD CONSTRAINT broken CHECK (false)");
    assert_count(run_export(rig->server, id, "failed"), "loaded_rows", 0);
    assert_sql(rig->warehouse, "1", "SELECT count(DISTINCT _batch) FROM " EVENTS);
    sql(rig->database, "ALTER TABLE warehouse_ledger DROP CONSTRAINT broken");
    assert_warns(run_loading(rig->server, id, 500), "same insert ids");
    assert_sql(rig->warehouse, "500", "SELECT count(DISTINCT _insert_id) FROM " EVENTS);
}

static void redirect(Exchange *exchange, void *context G_GNUC_UNUSED)
{
    exchange_answer(exchange, 307, "{\"ok\":true}");
    exchange_add_header(exchange, "Location", "/elsewhere");
}

TEST(a_redirect_is_not_followed_nor_an_endless_answer_read)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 1, "now()");
    const char *id = rig_export(rig, "");
    fake_hook(rig->fake, redirect, NULL);
    assert_error(run_export(rig->server, id, "failed"), FAILED "307");
    ck_assert_uint_eq(fake_calls(rig->fake, "unknown"), 0);
    fake_mend(rig->fake);
    fake_inject(rig->fake, .call = INSERT, .status = 200,
                .body = until_test_ends(g_strnfill(20 << 20, ' '), g_free));
    assert_error(run_export(rig->server, id, "failed"), "too large");
}

TEST(nonsense_is_not_taken_for_success)
{
    static const char *const NONSENSE[] = {"", "<html>ok</html>", "{}", "{\"ok\":1}", "\xff\xfe"};
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 10, AN_HOUR_AGO);
    const char *id = rig_export(rig, "");
    for (size_t i = 0; i < G_N_ELEMENTS(NONSENSE); i++) {
        fake_inject(rig->fake, .call = INSERT, .status = 200, .body = NONSENSE[i]);
        const cJSON *report = run_export(rig->server, id, "failed");
        assert_error(report, FAILED "200");
        assert_count(report, "loaded_rows", 0);
        fake_mend(rig->fake);
    }
    assert_warns(run_loading(rig->server, id, 10), "may be repeated");
    assert_no_warning(run_loading(rig->server, id, 0));
    assert_delivered(rig, 10);
}

TEST(a_quoted_answer_reaches_the_report_alone)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 1, "now()");
    rig_export(rig, "");
    fake_inject(rig->fake, .call = INSERT, .status = 403,
                .body = "private value\nBearer " FAKE_STADO_TOKEN);
    const char *answer = printed(call(rig->server, 200, "POST", CRON, NULL));
    assert_contains(answer, FAILED "403: private value");
    assert_lacks(answer, FAKE_STADO_TOKEN);
    assert_contains(server_log(rig->server), FAILED "403");
    assert_lacks(server_log(rig->server), "private value");
    assert_sql(rig->database, "failed|t|f",
               "SELECT outcome, detail ->> 'error' ~ 'HTTP 403', detail::text ~ 'private'"
               " FROM automation_audit");
}

TEST(the_body_cap_is_found_once_and_remembered)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 1000, "now()");
    use_small_pages(rig);
    run_loading(rig->server, rig_export(rig, "'table_id':'first'"), 1000);
    unsigned before = fake_calls(rig->fake, INSERT);
    run_loading(rig->server, rig_export(rig, ""), 1000);
    ck_assert_int_eq(sql_number(rig->warehouse, "SELECT count(DISTINCT _batch) FROM " EVENTS),
                     fake_calls(rig->fake, INSERT) - before);
    assert_delivered(rig, 1000);
}

TEST(ids_may_be_integers_or_text_of_any_length)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    sql(rig->database, "DROP TABLE web_analytics_events, automation_audit;"
                       "CREATE TABLE automation_audit AS SELECT 9007199254740993 id,"
                       " now() occurred_at;"
                       "CREATE TABLE web_analytics_events AS SELECT repeat(part, n) || last id,"
                       " now() received_at FROM generate_series(0, 200) n,"
                       " unnest('{x,ż,\\\"}'::text[]) part, unnest(ARRAY[part, '1' || part]) last");
    run_loading(rig->server, rig_export(rig, ""), 1206);
    assert_delivered(rig, 1206);
    assert_sql(rig->warehouse, "1206|128",
               "SELECT count(DISTINCT _insert_id), max(length(_insert_id)) FROM " EVENTS);
    run_loading(rig->server, rig_export(rig, "'source':'automation_audit','table_id':'a'"), 1);
    assert_sql(rig->warehouse, "automation_audit:9007199254740993",
               "SELECT _insert_id FROM \"acme-data.echo.a\"");
}

TEST(infinite_times_are_replaced_and_counted)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 2, "'-infinity'");
    sql(rig->database, "UPDATE web_analytics_events SET occurred_at = 'infinity'");
    const char *id = rig_export(rig, "");
    const cJSON *report = run_loading(rig->server, id, 2);
    run_loading(rig->server, id, 0);
    assert_contains(sql(rig->warehouse, "SELECT _json FROM " EVENTS),
                    "\"9999-12-31T23:59:59.999999Z\"");
    assert_warns(report, "Infinite dates or times");
    assert_warns(report, ": 4.");
}

TEST(a_stalled_export_holds_up_no_other_and_no_call)
{
    Rig *rig = rig_start(VIA_STADO, WORDS("ECHO_SOURCE_COPIES=1"));
    sql(rig->database, "INSERT INTO automation_audit (automation, outcome) VALUES ('a', 'done');"
                       "INSERT INTO web_analytics_events (site_id, event_name, url)"
                       " SELECT 's', 'e', repeat('x', 100000) FROM generate_series(1, 450)");
    const char *big = rig_export(rig, "");
    const char *small = rig_export(rig, "'source':'automation_audit','table_id':'audit'");
    fake_inject(rig->fake, .call = INSERT, .stall = true);
    start_export(rig->server, big);
    wait_until(fake_stalled(rig->fake) > 0, 60);
    wait_until(sql_number(rig->database, "SELECT count(*) FROM pg_stat_activity WHERE datname ="
                                         " current_database() AND state = 'active'"
                                         " AND query LIKE 'COPY%%'") == 0,
               30);
    fake_mend(rig->fake);
    run_loading(rig->server, small, 1);
    assert_contains(member(listed_export(rig->server, big), "status"), "running");
    fake_release(rig->fake);
    assert_count(await_report(rig->server, big, 120), "loaded_rows", 450);
    assert_delivered(rig, 450);
}
