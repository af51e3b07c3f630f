/* A Postgres that goes away. */
#include "tests/support/scenes.h"

#define OPTIONS "-c fsync=off -c max_connections=20 -c max_prepared_transactions=1"

static Rig *rig_on_own_cluster(const char *folder, const char *const *settings)
{
    Rig *rig = rig_on(database_new_on(cluster_start(folder, OPTIONS), ""));
    rig_serve(rig, VIA_STADO, settings);
    return rig;
}

TEST(calls_get_503_while_postgres_is_away_and_work_when_it_is_back)
{
    const char *folder = scratch_folder();
    Rig *rig = rig_on_own_cluster(folder, NULL);
    add_events(rig->database, 5, "now()");
    const char *id = rig_export(rig, ""), *body = text("{'export_id':'%s'}", id);
    cluster_stop(folder, "fast");
    call(rig->server, 503, "GET", "/healthz", NULL);
    call(rig->server, 503, "POST", RUNS, body);
    call(rig->server, 503, "POST", CRON, NULL);
    call(rig->server, 503, "DELETE", EXPORTS, body);
    assert_error(call(rig->server, 503, "GET", EXPORTS, NULL), "unavailable");
    cluster_start(folder, OPTIONS);
    call(rig->server, 200, "GET", "/healthz", NULL);
    run_loading(rig->server, id, 5);

    /* This time no call finds out that the connections are gone. */
    cluster_stop(folder, "immediate");
    cluster_start(folder, OPTIONS);
    run_loading(rig->server, id, 0);
}

static const char *const MODES[] = {"fast", "immediate"};

TEST_EACH(pages_taken_during_an_outage_are_recorded_after_it, MODES)
{
    const char *folder = scratch_folder();
    Rig *rig = rig_on_own_cluster(folder, NULL);
    add_events(rig->database, 6000, AN_HOUR_AGO);
    const char *id = rig_export(rig, "");
    start_stalled(rig, id);
    cluster_stop(folder, MODES[_i]);
    int64_t before = rows_stored(rig);
    let_go(rig);
    wait_until(rows_stored(rig) > before, 30);
    cluster_start(folder, OPTIONS);
    assert_count(await_report(rig->server, id, 120), "loaded_rows", rows_stored(rig));
    assert_no_warning(run_export(rig->server, id, "done"));
    assert_delivered(rig, 6000);
}

TEST(a_prepared_row_outlives_a_restart)
{
    const char *folder = scratch_folder();
    Rig *rig = rig_on_own_cluster(folder, WORDS("ECHO_LATE_ROW_SECONDS=0"));
    const char *id = rig_export(rig, "");
    sql(rig->database, "BEGIN; INSERT INTO web_analytics_events (site_id, event_name)"
                       " VALUES ('s', 'e'); PREPARE TRANSACTION 'slow'");
    g_usleep(1200 * MILLISECOND); /* past the horizon's margin */
    run_loading(rig->server, id, 0);
    cluster_stop(folder, "immediate");
    cluster_start(folder, OPTIONS);
    run_loading(rig->server, id, 0);
    run_loading(rig->server, id, 0);
    sql(rig->database, "COMMIT PREPARED 'slow'");
    run_loading(rig->server, id, 1);
}

TEST(many_exports_on_two_servers_fit_in_20_connections)
{
    enum { COUNT = 12 };
    Rig *rig = rig_on_own_cluster(scratch_folder(), NULL);
    Server *first = rig->server, *second = rig_serve(rig, VIA_STADO, NULL);
    add_events(rig->database, 1000, AN_HOUR_AGO);
    for (int i = 0; i < COUNT; i++)
        rig_export(rig, text("'table_id':'t%d'", i));
    call(first, 202, "POST", CRON "?wait=false", NULL);
    call(second, 200, "POST", CRON, NULL);
    wait_until(sql_number(rig->database, "SELECT count(*) FROM automation_audit") == COUNT, 120);
    assert_sql(rig->database, "12|12|12000",
               "SELECT count(*), count(*) FILTER (WHERE outcome = 'done'), sum(loaded_rows)"
               " FROM warehouse_runs");
}

TEST(a_standby_is_refused)
{
    const char *folder = scratch_folder();
    const char *url = cluster_start(folder, OPTIONS);
    cluster_stop(folder, "fast");
    ck_assert_int_eq(
        run_program(WORDS("install", "-m666", "/dev/null", text("%s/data/standby.signal", folder)),
                    NULL)
            .status,
        0);
    cluster_start(folder, OPTIONS);
    Outcome outcome = run_program(WORDS(built("echo-warehouse"), "migrate"),
                                  WORDS(text("ECHO_DATABASE_URL=%s/postgres", url)));
    assert_contains(outcome.err, "must name the primary");
}
