/* What is due, the audit trail, and the hold that a run has on its export. */
#include "base/http.h"
#include "tests/support/scenes.h"

static int cron_runs(const Server *server)
{
    return cJSON_GetArraySize(json_get(call(server, 200, "GET", CRON, NULL), "runs"));
}

TEST(each_cron_run_is_audited_and_one_failure_stops_no_other)
{
    Rig *rig = rig_start(VIA_STADO, WORDS("ECHO_MAX_RUNS=1"));
    add_events(rig->database, 4, "now()");
    const char *broken = rig_export(rig, "'table_id':'broken'"), *sound = rig_export(rig, "");
    refuse_requests_with(rig, "broken");
    ck_assert_int_eq(cron_runs(rig->server), 2);
    ck_assert_int_eq(cron_runs(rig->server), 0);
    run_loading(rig->server, sound, 0);
    assert_sql(rig->database,
               text("warehouse-export|%s|failed|0\nwarehouse-export|%s|done|4", broken, sound),
               "SELECT automation, subject_id, outcome, detail -> 'loaded_rows'"
               " FROM automation_audit ORDER BY occurred_at");
}

TEST(due_is_counted_in_whole_minutes)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    run_loading(rig->server, rig_export(rig, "'every_hours':2"), 0);
    sql(rig->database, "UPDATE warehouse_runs SET started_at = now() - interval '118 minutes'");
    ck_assert_int_eq(cron_runs(rig->server), 0);
    sql(rig->database, "UPDATE warehouse_runs SET started_at = date_trunc('minute', now())"
                       " - interval '119 minutes 0.001 seconds'");
    ck_assert_int_eq(cron_runs(rig->server), 1);
}

TEST(a_failed_daily_load_is_due_again_within_the_hour)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 4, "now()");
    rig_export(rig, "'every_hours':24");
    refuse_requests_with(rig, "events");
    ck_assert_int_eq(cron_runs(rig->server), 1);
    ck_assert_int_eq(cron_runs(rig->server), 0);
    fake_mend(rig->fake);
    age_exports(rig->database, "1 hour");
    ck_assert_int_eq(cron_runs(rig->server), 1);
    assert_delivered(rig, 4);
    age_exports(rig->database, "2 hours");
    ck_assert_int_eq(cron_runs(rig->server), 0);
}

/* As after the database's clock was set back. */
TEST(a_report_from_the_future_neither_stops_the_cron_nor_stays_the_newest)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    const char *id = rig_export(rig, "");
    const char *future = json_text(run_loading(rig->server, id, 0), "id");
    age_exports(rig->database, "-2 hours");
    ck_assert_int_eq(cron_runs(rig->server), 1);
    ck_assert_int_eq(cron_runs(rig->server), 0);

    const char *path = text(RUNS "?export_id=%s", id);
    const cJSON *reports = call(rig->server, 200, "GET", path, NULL);
    const char *newest = json_text(reports->child, "id");
    ck_assert_str_ne(newest, future);
    assert_contains(member(listed_export(rig->server, id), "latest_run"), newest);
    const cJSON *older = call(rig->server, 200, "GET", text("%s&before=%s", path, newest), NULL);
    assert_contains(printed(older), future);
}

TEST(the_longest_waiting_goes_first)
{
    Rig *rig = rig_start(VIA_STADO, WORDS("ECHO_MAX_RUNS=1"));
    const char *recent = rig_export(rig, ""), *stale = rig_export(rig, "'table_id':'stale'");
    run_loading(rig->server, stale, 0);
    age_exports(rig->database, "1 hour");
    run_loading(rig->server, recent, 0);
    age_exports(rig->database, "1 hour");
    assert_contains(member(call(rig->server, 202, "POST", CRON "?wait=false", NULL), "due"),
                    text("[\"%s\",\"%s\"]", stale, recent));
    wait_until(sql_number(rig->database, "SELECT count(*) FROM automation_audit") == 2, 30);
    assert_sql(rig->database, text("%s\n%s", stale, recent),
               "SELECT subject_id FROM automation_audit ORDER BY occurred_at");
}

TEST(a_run_stands_when_its_audit_row_cannot_be_written)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 4, "now()");
    const char *id = rig_export(rig, "");
    sql(rig->database, "ALTER TABLE automation_audit ADD CHECK (false)");
    const cJSON *report = json_get(call(rig->server, 200, "POST", CRON, NULL), "runs")->child;
    assert_contains(member(report, "outcome"), "done");
    assert_warns(report, "automation_audit");
    assert_warns(await_report(rig->server, id, 1), "automation_audit");
}

TEST(a_running_export_is_held_across_servers)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 2000, AN_HOUR_AGO);
    const char *id = rig_export(rig, ""), *body = text("{'export_id':'%s'}", id);
    const cJSON *running = start_stalled(rig, id);
    Server *other = rig_serve(rig, VIA_STADO, NULL);
    const char *conflict = text("export %s is already running since %s, as run %s", id,
                                json_text(running, "started_at"), json_text(running, "id"));
    assert_error(call(other, 409, "POST", RUNS, body), conflict);
    assert_error(call(other, 409, "DELETE", EXPORTS, body), conflict);
    assert_count(json_get(listed_export(other, id), "latest_run"), "loaded_rows", rows_stored(rig));

    age_exports(rig->database, "2 hours");
    const cJSON *answer = call(other, 200, "POST", CRON, NULL);
    assert_contains(member(answer, "runs"), "[]");
    assert_contains(member(answer, "skipped"), "already running");
    let_go(rig);
    assert_count(await_report(other, id, 60), "loaded_rows", 2000);
    assert_delivered(rig, 2000);
}

TEST(a_run_goes_on_when_its_caller_hangs_up)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 4, "now()");
    const char *id = rig_export(rig, "");
    fake_inject(rig->fake, .call = INSERT, .stall = true);
    HttpRequest request = {"POST", text("%s" RUNS "?export_id=%s", rig->server->url, id),
                           INTERNAL_BEARER, .timeout = SECOND};
    g_auto(HttpReply) reply = {0};
    ck_assert(!http_send(&request, &reply, NULL, NULL));
    wait_until(fake_stalled(rig->fake) == 1, 30);
    let_go(rig);
    assert_contains(member(await_report(rig->server, id, 30), "outcome"), "done");
    assert_delivered(rig, 4);
}

TEST(an_audit_row_that_a_dead_server_owed_is_added_once)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    rig_serve(rig, VIA_STADO, NULL);
    const char *id = rig_export(rig, "");
    run_export(rig->server, id, "done");
    sql(rig->database, "UPDATE warehouse_runs SET needs_audit = true");
    wait_until(sql_number(rig->database, "SELECT count(*) FROM warehouse_runs WHERE needs_audit") ==
                   0,
               20);
    ck_assert_int_eq(sql_number(rig->database,
                                "SELECT count(*) FROM automation_audit WHERE subject_id = '%s'",
                                id),
                     1);
}
