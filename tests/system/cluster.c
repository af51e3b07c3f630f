/* Several servers on one Postgres, sharing what is due. */
#include "tests/support/load_jobs.h"

#include <signal.h>

enum { EXPORT_COUNT = 100, ROWS = 20, WORKERS = 4, JOBS_BEFORE_DEATH = 5 };

static atomic_int doomed_jobs;

/* The doomed server is the one that calls the stand-in localhost. After a few jobs each of its
 * workers is held: some with a job that BigQuery has taken, and some with one that it has not. */
static void hold_the_doomed(Exchange *exchange, void *context G_GNUC_UNUSED)
{
    if (!g_str_equal(exchange->call, "upload.last") ||
        !g_str_has_prefix(exchange_header(exchange, "Host"), "localhost"))
        return;
    int job = ++doomed_jobs;
    if (job <= JOBS_BEFORE_DEATH)
        return;
    if (job % 2 == 0)
        exchange_serve(exchange);
    exchange_stall(exchange);
    exchange->hang_up = true;
}

static void call_cron(const Server *server, const char *query, long status)
{
    ck_assert_int_eq(call_as(server, CRON_BEARER, "POST", text(CRON "%s", query), NULL).status,
                     status);
}

static bool is_settled(Database *database, int runs)
{
    return sql_number(database, "SELECT count(finished_at) FROM warehouse_runs") >= runs &&
           sql_number(database, "SELECT count(*) FROM automation_audit") >= runs;
}

static void assert_audited_once(Database *database)
{
    assert_sql(
        database, "",
        "(SELECT id::text, export_id::text, outcome FROM warehouse_runs"
        " EXCEPT ALL SELECT detail ->> 'id', subject_id::text, outcome FROM automation_audit)"
        "UNION ALL (SELECT detail ->> 'id', subject_id::text, outcome FROM automation_audit"
        " EXCEPT ALL SELECT id::text, export_id::text, outcome FROM warehouse_runs)");
}

TEST(three_servers_share_100_exports_and_one_is_killed_midway)
{
    Rig *rig = rig_start(VIA_GOOGLE, NULL);
    Database *database = rig->database;
    Server *first = rig->server, *second = rig_serve(rig, VIA_GOOGLE, NULL);
    Server *doomed = rig_serve(
        rig, VIA_GOOGLE,
        WORDS(text("ECHO_BIGQUERY_URL=http://localhost%s", strrchr(rig->fake->url, ':'))));
    add_events(database, ROWS, AN_HOUR_AGO);
    for (int i = 0; i < EXPORT_COUNT; i++)
        create_export(first, text("'table_id':'t%d','manage_table':true,'columns':['id']", i));
    fake_hook(rig->fake, hold_the_doomed, NULL);

    call_cron(doomed, "?wait=false", 202);
    call_cron(first, "?wait=false", 202);
    call_cron(second, "?wait=false", 202);
    wait_until(fake_stalled(rig->fake) == WORKERS, 60);
    server_end(doomed, SIGKILL);
    let_go(rig);
    wait_until(is_settled(database, EXPORT_COUNT), 150);
    assert_sql(
        database, "100|100|96|4",
        "SELECT count(*), count(DISTINCT export_id), count(*) FILTER (WHERE outcome = 'done'),"
        " count(*) FILTER (WHERE error LIKE '%%lease lapsed%%') FROM warehouse_runs");
    assert_contains(server_log(first), "done");
    assert_contains(server_log(second), "done");

    sql(database, "UPDATE warehouse_runs SET started_at = started_at - interval '1 hour'"
                  " WHERE outcome = 'failed'");
    call_cron(first, "?wait=false", 202);
    call_cron(second, "", 200);
    wait_until(is_settled(database, EXPORT_COUNT + WORKERS), 60);
    assert_sql(
        database, text("100|100|%d|2", EXPORT_COUNT * ROWS),
        "SELECT count(*), count(DISTINCT export_id), sum(loaded_rows),"
        " count(*) FILTER (WHERE resumed_rows > 0) FROM warehouse_runs WHERE outcome = 'done'");
    assert_audited_once(database);
    const char *ids = sql(database, "SELECT id FROM web_analytics_events ORDER BY id");
    for (int i = 0; i < EXPORT_COUNT; i++)
        assert_sql(rig->warehouse, ids, "SELECT id FROM %s ORDER BY id::uuid",
                   rig_relation(rig, text("acme-data.echo.t%d", i)));
}
