/* An export that waits for something else stops no other, however many wait. */
#include "tests/support/footprint.h"
#include "tests/support/jobs.h"
#include "tests/support/scenes.h"

enum { WAITERS = 5 }; /* more than there are places to read, or to work */

/* Starts WAITERS jobs of the route, each with a table of its own in the target. */
static void start_waiters(const JobRig *jobs, const char *route, const char *yaml,
                          const char *query)
{
    for (int i = 0; i < WAITERS; i++) {
        const char *name = text("%s.mart.t%d", route, i);
        put_job_file(jobs, name, "job.yaml", yaml);
        put_job_file(jobs, name, "input.sql", query);
        start_export(jobs->rig->server, schedule_job(jobs, name));
    }
}

static int64_t runs_that_are(const JobRig *jobs, const char *outcome)
{
    return sql_number(jobs->rig->database,
                      "SELECT count(*) FROM warehouse_runs WHERE outcome = '%s'", outcome);
}

static void assert_a_small_export_gets_by(const JobRig *jobs)
{
    add_events(jobs->rig->database, 5, AN_HOUR_AGO);
    const char *id = rig_export(jobs->rig, "");
    start_export(jobs->rig->server, id);
    assert_count(await_report(jobs->rig->server, id, 45), "loaded_rows", 5);
    ck_assert_int_eq(runs_that_are(jobs, "running"), WAITERS);
}

static Database *lock_targets(const JobRig *jobs, int count)
{
    Database *locker = database_session(jobs->target);
    sql(locker, "BEGIN");
    for (int i = 0; i < count; i++) {
        sql(jobs->target, "CREATE TABLE mart.t%d (id int CONSTRAINT ak_t%d_4_uniq UNIQUE, v text)",
            i, i);
        sql(locker, "LOCK mart.t%d IN SHARE MODE", i);
    }
    return locker;
}

#define DIRECT "- {do: export, file: input.sql, to: direct, cols: [id, v], pkcols: id}"

TEST(jobs_whose_target_is_locked)
{
    JobRig *jobs = job_rig_start(VIA_STADO, NULL);
    Database *locker = lock_targets(jobs, WAITERS);
    start_waiters(jobs, "shop", DIRECT,
                  "SELECT i, repeat(i::text, 1000) FROM generate_series(1, 8000) i");
    assert_a_small_export_gets_by(jobs);

    sql(locker, "COMMIT");
    wait_until(runs_that_are(jobs, "done") == WAITERS + 1, 90);
    for (int i = 0; i < WAITERS; i++)
        assert_sql(jobs->target, "8000",
                   "SELECT count(*) FROM mart.t%d WHERE v = repeat(id::text, 1000)", i);
}

TEST(a_job_that_has_filled_its_spool)
{
    JobRig *jobs = job_rig_start(VIA_STADO, WORDS("ECHO_SOURCE_COPIES=1"));
    Database *locker = lock_targets(jobs, 1);
    put_job_file(jobs, "shop.mart.t0", "job.yaml", DIRECT);
    put_job_file(jobs, "shop.mart.t0", "input.sql",
                 "SELECT i, repeat('x', 500000) FROM generate_series(1, 700) i");
    const char *large = schedule_job(jobs, "shop.mart.t0");
    start_export(jobs->rig->server, large);
    wait_until(json_integer(json_get(listed_export(jobs->rig->server, large), "latest_run"),
                            "source_rows", 0) > 500,
               60);
    add_events(jobs->rig->database, 5, AN_HOUR_AGO);
    run_loading(jobs->rig->server, rig_export(jobs->rig, ""), 5);

    sql(locker, "COMMIT");
    assert_count(await_report(jobs->rig->server, large, 90), "loaded_rows", 700);
    assert_sql(jobs->target, "700", "SELECT count(*) FROM mart.t0 WHERE length(v) = 500000");
}

/* Other runs may hold all the memory that pages share, and a large load still gets through. */
TEST(jobs_that_wait_share_one_budget_for_pages)
{
    enum { JOBS = 12, ROWS = 2000, MAX_KILOBYTES_EACH = 15000 };
    JobRig *jobs = job_rig_start(
        VIA_STADO, WORDS("ECHO_MAX_RUNS=12", "ASAN_OPTIONS=exitcode=99:quarantine_size_mb=1"));
    int64_t idle = resident_kilobytes(jobs->rig->server);
    Database *locker = lock_targets(jobs, JOBS);
    for (int i = 0; i < JOBS; i++) {
        const char *name = text("shop.mart.t%d", i);
        put_job_file(jobs, name, "job.yaml", DIRECT);
        put_job_file(jobs, name, "input.sql",
                     text("SELECT i, repeat('x', 10000) FROM generate_series(1, %d) i", ROWS));
        start_export(jobs->rig->server, schedule_job(jobs, name));
    }
    wait_until(sql_number(jobs->rig->database, "SELECT sum(source_rows) FROM warehouse_runs") ==
                   JOBS * ROWS,
               60);
    ck_assert_int_lt((resident_kilobytes(jobs->rig->server) - idle) / JOBS, MAX_KILOBYTES_EACH);
    add_events(jobs->rig->database, 20000, AN_HOUR_AGO);
    run_loading(jobs->rig->server, rig_export(jobs->rig, ""), 20000);

    sql(locker, "COMMIT");
    wait_until(runs_that_are(jobs, "done") == JOBS + 1, 90);
}

/* Makes the table `things`, and things_later(), which locks it only once it is called. */
static Database *lock_source(const JobRig *jobs)
{
    sql(jobs->source, "CREATE TABLE things AS SELECT 1 AS n;"
                      "CREATE FUNCTION things_later() RETURNS TABLE (k int) LANGUAGE plpgsql"
                      " AS $$BEGIN RETURN QUERY TABLE things; END$$");
    Database *locker = database_session(jobs->source);
    sql(locker, "BEGIN; LOCK things");
    return locker;
}

/* Those that have waited in Postgres's queue for longer than a first try does. */
static int64_t queued_reads(const JobRig *jobs)
{
    return sql_number(jobs->source,
                      "SELECT count(*) FROM pg_locks WHERE relation = 'things'::regclass"
                      " AND database = (SELECT oid FROM pg_database"
                      "  WHERE datname = current_database())"
                      " AND NOT granted AND waitstart < now() - interval '1 second'");
}

static const char *const LOCKED_QUERIES[] = {
    "TABLE things", "SELECT * FROM things_later()",
    "SELECT generate_series(2, 5000) UNION ALL SELECT * FROM things_later()"};

TEST_EACH(jobs_whose_source_is_locked, LOCKED_QUERIES)
{
    JobRig *jobs = job_rig_start(VIA_STADO, NULL);
    Database *locker = lock_source(jobs);
    start_waiters(jobs, "shop", "- {do: export, file: input.sql}", LOCKED_QUERIES[_i]);
    assert_a_small_export_gets_by(jobs);
    ck_assert_int_eq(queued_reads(jobs), 2);
    sql(locker, "COMMIT");
    wait_until(runs_that_are(jobs, "done") == WAITERS + 1, 60);
}

TEST_EACH(a_read_gets_its_turn_between_two_locks, LOCKED_QUERIES)
{
    JobRig *jobs = job_rig_start(VIA_STADO, NULL);
    Database *locker = lock_source(jobs);
    put_job(jobs, "- {do: export, file: input.sql}", LOCKED_QUERIES[_i]);
    const char *id = schedule_job(jobs, JOB);
    start_export(jobs->rig->server, id);
    /* A table that the query names is locked twice: to describe the query, and to read it. */
    for (int turns = _i == 0 ? 2 : 1; turns > 0; turns--) {
        wait_until(queued_reads(jobs) == 1, 30);
        sql(locker, "COMMIT; BEGIN; LOCK things");
    }
    const cJSON *report = await_report(jobs->rig->server, id, 30);
    ck_assert_str_eq(json_text(report, "outcome"), "done");
    assert_count(report, "loaded_rows", _i == 2 ? 5000 : 1);
}

TEST(a_read_that_a_lock_interrupts_does_not_mix_two_results)
{
    JobRig *jobs = job_rig_start(VIA_STADO, NULL);
    Database *locker = lock_source(jobs);
    put_job(jobs, "- {do: export, file: input.sql}",
            "SELECT random() UNION ALL SELECT * FROM things_later()");
    assert_contains(job_failed(jobs), "the query then gave other rows");
    sql(locker, "COMMIT");
}

TEST(cron_runs_whose_audit_table_is_locked)
{
    JobRig *jobs = job_rig_start(VIA_STADO, NULL);
    Database *database = jobs->rig->database;
    for (int i = 0; i < WAITERS; i++) {
        const char *name = text("shop.mart.t%d", i);
        put_job_file(jobs, name, "job.yaml", "- {do: export, file: input.sql}");
        put_job_file(jobs, name, "input.sql", "SELECT 1");
        schedule_job(jobs, name);
    }
    Database *locker = database_session(database);
    sql(locker, "BEGIN; LOCK automation_audit IN SHARE MODE");
    call(jobs->rig->server, 200, "POST", CRON, NULL);
    add_events(database, 5, AN_HOUR_AGO);
    run_loading(jobs->rig->server, rig_export(jobs->rig, ""), 5);
    ck_assert_int_eq(sql_number(database, "SELECT count(*) FROM warehouse_runs WHERE needs_audit"),
                     WAITERS);

    sql(locker, "COMMIT");
    wait_until(sql_number(database, "SELECT count(*) FROM automation_audit") == WAITERS, 30);
}

TEST(publishes_on_a_slow_route)
{
    Database *slow = database_new();
    JobRig *jobs =
        job_rig_start(VIA_STADO, WORDS(text("ECHO_ROUTE_SLOW_URL=%s", slow->url),
                                       text("ECHO_ROUTE_SAME_URL=%s?sslmode=disable", slow->url)));
    static const char PUBLISH[] = "- {do: publish, file: input.sql, output_path: a.json}";
    start_waiters(jobs, "slow", PUBLISH, "SELECT pg_sleep(600)::text AS nap");
    assert_a_small_export_gets_by(jobs);

    /* Two routes to one database share its limit. */
    put_job_file(jobs, "same.mart.t", "job.yaml", PUBLISH);
    put_job_file(jobs, "same.mart.t", "input.sql", "SELECT pg_sleep(600)::text AS nap");
    start_export(jobs->rig->server, schedule_job(jobs, "same.mart.t"));
    sql(slow, "SELECT pg_sleep(1)");
    assert_sql(slow, "2",
               "SELECT count(*) FROM pg_stat_activity"
               " WHERE datname = current_database() AND wait_event = 'PgSleep'");
}
