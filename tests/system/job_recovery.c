/* A job's target ends up right, whatever happens to the job, the target or the server. */
#include "tests/support/jobs.h"
#include "tests/support/scenes.h"

#include <signal.h>

#define EXPORT "- {do: export, file: input.sql, changedetection: ts, ts_col: at"
#define DIRECT EXPORT ", to: direct, pkcols: id, cols: [id, name]}"
#define APPEND EXPORT "}\n- {do: import, table: log}\n"
#define MERGE "- {do: runsql, file: merge.sql}\n"
#define STAGED EXPORT "}\n- {do: import, table: stage, replace: true}\n" MERGE
#define SINCE " at > '{{last_value_ts}}' ORDER BY at"
#define CHANGES "SELECT * FROM things WHERE" SINCE
#define TABLES                                                                                  \
    "CREATE TABLE mart.items (id int CONSTRAINT ak_items_4_uniq UNIQUE, name text, note text);" \
    "CREATE TABLE mart.log (id int, name text, at timestamptz);"                                \
    "CREATE TABLE mart.stage (LIKE mart.log)"
#define MOVE_ROWS "INSERT INTO mart.log TABLE mart.stage;"
/* It waits for as long as a test keeps the gate shut. */
#define GATE "pg_advisory_xact_lock(7)"

static JobRig *start(Via via, const char *const *settings)
{
    JobRig *jobs = job_rig_start(via, settings);
    sql(jobs->source, "CREATE TABLE things (id int, name text, at timestamptz);"
                      "INSERT INTO things VALUES (1, 'a', '2020-01-01'), (2, 'b', '2021-01-01')");
    sql(jobs->target, TABLES);
    return jobs;
}

static void assert_ids(Database *target, const char *table, const char *expected)
{
    assert_sql(target, expected, "SELECT string_agg(id::text, ' ' ORDER BY id) FROM mart.%s",
               table);
}

static void add_third(const JobRig *jobs)
{
    sql(jobs->source, "INSERT INTO things VALUES (3, 'c', '2022-01-01')");
}

static void shut_gate(const JobRig *jobs)
{
    sql(jobs->target, "SELECT pg_advisory_lock(7)");
}

static void open_gate(const JobRig *jobs)
{
    sql(jobs->target, "SELECT pg_advisory_unlock(7)");
}

static void run_up_to_gate(JobRig *jobs)
{
    shut_gate(jobs);
    jobs->id = schedule_job(jobs, JOB);
    start_export(jobs->rig->server, jobs->id);
    wait_until(sql_number(jobs->target,
                          "SELECT count(*) FROM pg_stat_activity"
                          " WHERE datname = current_database() AND wait_event = 'advisory'") == 1,
               30);
}

/* Starts another server, and spares the test the wait for the dead one's lease. */
static void kill_server(JobRig *jobs)
{
    server_end(jobs->rig->server, SIGKILL);
    sql(jobs->source, "UPDATE warehouse_runs SET outcome = 'failed', finished_at = now()"
                      " WHERE outcome = 'running'");
    rig_serve(jobs->rig, VIA_STADO, jobs->settings);
}

/* The server dies. */

TEST(an_import_is_not_repeated_after_a_kill)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    put_job(jobs, APPEND MERGE, CHANGES);
    put_job_file(jobs, JOB, "merge.sql", "SELECT " GATE);
    run_up_to_gate(jobs);
    kill_server(jobs);
    open_gate(jobs);
    add_third(jobs);
    job_done(jobs);
    assert_ids(jobs->target, "log", "1 2 3");
}

static const char *const MERGES[] = {
    MOVE_ROWS "SELECT " GATE,
    "begin isolation level repeatable read;" MOVE_ROWS "SELECT ';COMMIT', " GATE "; commit; -- all",
};

TEST_EACH(a_script_that_outlives_its_server_rolls_back, MERGES)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    put_job(jobs, STAGED, CHANGES);
    put_job_file(jobs, JOB, "merge.sql", MERGES[_i]);
    run_up_to_gate(jobs);
    kill_server(jobs);
    open_gate(jobs);
    job_done(jobs);
    assert_ids(jobs->target, "log", "1 2");
}

/* Makes each commit of rows into mart.log wait at the gate, and then do `ending`. */
static void gate_commits(const JobRig *jobs, const char *ending)
{
    sql(jobs->target,
        "CREATE SEQUENCE calls; CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql"
        " AS $$BEGIN PERFORM " GATE "; IF nextval('calls') = 1 THEN %s; END IF; RETURN NULL; END$$;"
        "CREATE CONSTRAINT TRIGGER gate AFTER INSERT ON mart.log INITIALLY DEFERRED"
        " FOR EACH ROW EXECUTE FUNCTION gate()",
        ending);
}

static const struct {
    const char *yaml, *ending;
} COMMITS[] = {
    {APPEND, "NULL"},
    {APPEND, "RAISE 'no'"},
    {STAGED "- {do: runsql, file: tidy.sql}", "NULL"},
    {STAGED, "RAISE 'no'"},
};

TEST_EACH(the_next_run_awaits_a_commit_that_was_under_way, COMMITS)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    gate_commits(jobs, COMMITS[_i].ending);
    put_job(jobs, COMMITS[_i].yaml, CHANGES);
    put_job_file(jobs, JOB, "merge.sql", MOVE_ROWS);
    put_job_file(jobs, JOB, "tidy.sql", "VACUUM mart.log;");
    run_up_to_gate(jobs);
    kill_server(jobs);
    add_third(jobs);
    start_export(jobs->rig->server, jobs->id);
    g_usleep(500000);
    open_gate(jobs);
    ck_assert_str_eq(json_text(await_report(jobs->rig->server, jobs->id, 30), "outcome"), "done");
    assert_ids(jobs->target, "log", "1 2 3");
}

TEST(a_commit_that_the_target_can_not_tell_of_is_held)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    gate_commits(jobs, "RAISE 'no'");
    put_job(jobs, APPEND, CHANGES);
    job_failed(jobs);
    sql(jobs->source, "UPDATE warehouse_batches SET location = '700 another-cluster 1/1'");
    assert_contains(job_failed(jobs), "can no longer say");
    ck_assert_str_eq(json_text(listed_export(jobs->rig->server, jobs->id), "status"), "held");
    change_export(jobs->rig->server, jobs->id, "'accept':true");
    job_done(jobs);
    assert_ids(jobs->target, "log", "1 2");
}

/* An action fails. */

static const struct {
    const char *yaml, *first;
} STAGES[] = {
    {STAGED, ""},
    {EXPORT "}\n- {do: import, table: stage}\n" MERGE, ""},
    {"- {do: runsql, file: first.sql}\n" EXPORT "}\n- {do: import, table: stage}\n" MERGE,
     "TRUNCATE mart.stage"},
};

TEST_EACH(staged_rows_outlast_a_failed_merge, STAGES)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    put_job(jobs, STAGES[_i].yaml, CHANGES);
    put_job_file(jobs, JOB, "first.sql", STAGES[_i].first);
    put_job_file(jobs, JOB, "merge.sql", MOVE_ROWS "SELECT 1 / 0");
    job_failed(jobs);
    put_job_file(jobs, JOB, "merge.sql", MOVE_ROWS "TRUNCATE mart.stage");
    add_third(jobs);
    job_done(jobs);
    assert_ids(jobs->target, "log", "1 2 3");
}

TEST(imports_in_a_row_commit_together)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    put_job(jobs, APPEND "- {do: import, table: later}", CHANGES);
    assert_contains(job_failed(jobs), "action 3");
    sql(jobs->target, "CREATE TABLE mart.later (LIKE mart.log)");
    ck_assert_int_eq(job_done(jobs), 2);
    assert_ids(jobs->target, "log", "1 2");
    assert_ids(jobs->target, "later", "1 2");
}

static const char *const BARE_SCRIPTS[] = {
    "DO $$BEGIN " MOVE_ROWS " COMMIT; END$$",
    "BEGIN;" MOVE_ROWS "COMMIT; BEGIN; DELETE FROM mart.log; ROLLBACK",
};

TEST_EACH(a_script_may_keep_its_own_transactions, BARE_SCRIPTS)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    put_job(jobs, STAGED, CHANGES);
    put_job_file(jobs, JOB, "merge.sql", BARE_SCRIPTS[_i]);
    job_done(jobs);
    job_done(jobs);
    assert_ids(jobs->target, "log", "1 2");
}

/* Two jobs share a table. */

static const char *const SHARERS[] = {
    STAGED,
    "- {do: runsql, file: first.sql}\n" EXPORT "}\n- {do: import, table: Mart.Stage}\n" MERGE,
};

TEST_EACH(two_jobs_take_turns_at_a_staging_table, SHARERS)
{
    static const char OTHER[] = "echo.mart.items";
    JobRig *jobs = start(VIA_STADO, NULL);
    const Server *server = jobs->rig->server;
    put_job(jobs, STAGED, CHANGES);
    put_job_file(jobs, JOB, "merge.sql", "SELECT " GATE ";" MOVE_ROWS);
    put_job_file(jobs, OTHER, "job.yaml", SHARERS[_i]);
    put_job_file(jobs, OTHER, "input.sql", "SELECT id + 10, name, at FROM things WHERE" SINCE);
    put_job_file(jobs, OTHER, "first.sql", "TRUNCATE mart.stage");
    put_job_file(jobs, OTHER, "merge.sql", MOVE_ROWS);
    run_up_to_gate(jobs);
    const char *other = schedule_job(jobs, OTHER);
    start_export(server, other);
    g_usleep(700000);
    open_gate(jobs);
    await_report(server, jobs->id, 30);
    await_report(server, other, 30);
    assert_ids(jobs->target, "log", "1 2 11 12");
}

/* The job is made again. */

static const char *const NEW_NAMES[] = {JOB, "shop.mart.renamed"};

TEST_EACH(an_import_that_is_made_again_asks_and_then_goes_on, NEW_NAMES)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    put_job(jobs, APPEND, CHANGES);
    job_done(jobs);
    ck_assert_int_eq(cli(jobs->rig->server, WORDS("remove", jobs->id)).status, 0);
    put_job_file(jobs, NEW_NAMES[_i], "job.yaml", APPEND);
    put_job_file(jobs, NEW_NAMES[_i], "input.sql", CHANGES);
    jobs->id = schedule_job(jobs, NEW_NAMES[_i]);
    add_third(jobs);
    assert_contains(job_failed(jobs), "A removed export has loaded rows");
    change_export(jobs->rig->server, jobs->id, "'accept':true");
    job_done(jobs);
    assert_ids(jobs->target, "log", "1 2 3");
}

TEST(an_import_goes_on_when_its_sql_file_is_renamed)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    put_job(jobs, APPEND, CHANGES);
    job_done(jobs);
    put_job_file(jobs, JOB, "job.yaml",
                 "- {do: export, file: new.sql, changedetection: ts, ts_col: at}\n"
                 "- {do: import, table: log}");
    put_job_file(jobs, JOB, "new.sql", CHANGES);
    add_third(jobs);
    job_done(jobs);
    assert_ids(jobs->target, "log", "1 2 3");
}

/* The target changes. */

static const char *const LOSSES[] = {
    "DELETE FROM mart.items",
    "TRUNCATE mart.items; INSERT INTO mart.items VALUES (2)",
    "DROP TABLE mart.items, mart.log, mart.stage;" TABLES,
};

TEST_EACH(an_emptied_target_is_filled_again, LOSSES)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    put_job(jobs, DIRECT, CHANGES);
    job_done(jobs);
    ck_assert_int_eq(job_done(jobs), 0);
    sql(jobs->target, "%s", LOSSES[_i]);
    job_done(jobs);
    assert_ids(jobs->target, "items", "1 2");
    ck_assert_int_eq(job_done(jobs), 0);
}

TEST(an_emptied_partition_is_filled_again_and_a_new_one_changes_nothing)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    sql(jobs->target,
        "DROP TABLE mart.items; CREATE TABLE mart.items"
        " (id int CONSTRAINT ak_items_4_uniq UNIQUE, name text) PARTITION BY LIST (id);"
        "CREATE TABLE one PARTITION OF mart.items FOR VALUES IN (1);"
        "CREATE TABLE two PARTITION OF mart.items FOR VALUES IN (2)");
    put_job(jobs, DIRECT, CHANGES);
    job_done(jobs);
    sql(jobs->target, "CREATE TABLE three PARTITION OF mart.items FOR VALUES IN (3)");
    ck_assert_int_eq(job_done(jobs), 0);
    sql(jobs->target, "TRUNCATE one");
    job_done(jobs);
    assert_ids(jobs->target, "items", "1 2");
}

static Database *target_in(const char *folder)
{
    const char *url = cluster_start(folder, "");
    Database *target = until_test_ends(g_new(Database, 1), g_free);
    *target = (Database){"postgres", text("%s/postgres", url), .cluster_url = url};
    return database_session(target);
}

static void serve_target(JobRig *jobs, const Database *target)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (const char *const *setting = jobs->settings; *setting != NULL; setting++)
        g_strv_builder_add(builder, *setting);
    g_strv_builder_add(builder, text("ECHO_TARGET_URL=%s", target->url));
    g_auto(GStrv) settings = g_strv_builder_end(builder);
    rig_serve(jobs->rig, VIA_STADO, (const char *const *)settings);
}

/* The table has the same oid and file in both clusters, and a row in the second. */
TEST(a_target_that_the_same_script_built_again_is_filled_again)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    put_job(jobs, DIRECT, CHANGES);
    for (int cluster = 0; cluster < 2; cluster++) {
        const char *folder = scratch_folder();
        Database *target = target_in(folder);
        sql(target, "CREATE SCHEMA mart;" TABLES "; INSERT INTO mart.items VALUES (0)");
        serve_target(jobs, target);
        job_done(jobs);
        assert_ids(target, "items", "0 1 2");
        cluster_stop(folder, "fast");
    }
}

TEST(a_target_that_fails_over_gets_what_its_standby_lacked)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    const char *first = scratch_folder(), *second = scratch_folder();
    Database *primary = target_in(first);
    sql(primary, "CREATE SCHEMA mart;" TABLES);
    serve_target(jobs, primary);
    put_job(jobs, DIRECT, CHANGES);
    job_done(jobs);
    Outcome copied = run_program(
        WORDS(
            "sh", "-c",
            "pg_basebackup -N -c fast -d \"$0\" -D \"$2/data\" && touch \"$2/data/standby.signal\""
            " && cp \"$1/password\" \"$1/port\" \"$2\" && chown -R --reference=\"$1\" \"$2\"",
            primary->url, first, second),
        NULL);
    ck_assert_msg(copied.status == 0, "%s", copied.err);
    add_third(jobs);
    job_done(jobs);
    cluster_stop(first, "fast");

    Database *standby = target_in(second);
    sql(standby, "SELECT pg_promote()");
    assert_ids(standby, "items", "1 2");
    job_done(jobs);
    assert_ids(standby, "items", "1 2 3");
    cluster_stop(second, "fast");
}

/* The job's files change. */

#define NARROW "SELECT * FROM things WHERE name = 'b' AND" SINCE

TEST(a_widened_query_brings_its_older_rows)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    put_job(jobs, DIRECT, NARROW);
    job_done(jobs);
    put_job(jobs, DIRECT,
            "-- Only b.\nSELECT *\n  FROM things /* all */ WHERE name='b'\tAND" SINCE ";");
    ck_assert_int_eq(job_done(jobs), 0);
    put_job(jobs, DIRECT, CHANGES);
    job_done(jobs);
    assert_ids(jobs->target, "items", "1 2");
}

TEST(corrected_cols_reach_the_old_rows)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    put_job(jobs, EXPORT ", to: direct, pkcols: id, cols: [id, note]}", CHANGES);
    job_done(jobs);
    put_job(jobs, DIRECT, CHANGES);
    job_done(jobs);
    assert_sql(jobs->target, "a\nb", "SELECT name FROM mart.items ORDER BY id");
}

static const struct {
    const char *yaml, *query;
} EDITS[] = {
    {APPEND, CHANGES},
    {"- {do: export, file: input.sql, changedetection: ts, ts_col: changed}\n"
     "- {do: import, table: log}",
     "SELECT id, name, at AS changed FROM things WHERE" SINCE},
};

TEST_EACH(a_changed_query_holds_an_import, EDITS)
{
    JobRig *jobs = start(VIA_STADO, NULL);
    put_job(jobs, APPEND, NARROW);
    job_done(jobs);
    put_job(jobs, EDITS[_i].yaml, EDITS[_i].query);
    job_failed(jobs);
    ck_assert_str_eq(json_text(listed_export(jobs->rig->server, jobs->id), "status"), "held");
    sql(jobs->target, "TRUNCATE mart.log");
    change_export(jobs->rig->server, jobs->id, "'reset':true");
    job_done(jobs);
    assert_ids(jobs->target, "log", "1 2");
}

#define TO_BIGQUERY                                                                       \
    EXPORT ", to: bigquery, manage_table: true, project_id: acme-data, dataset_id: echo," \
           " table_id: events, pkcols: "

TEST(bigquery_gets_only_what_it_lacks_after_a_change)
{
    JobRig *jobs = start(VIA_GOOGLE, NULL);
    sql(jobs->source, "INSERT INTO things VALUES (3, 'b', now())");
    put_job(jobs, TO_BIGQUERY "[id, name]}", NARROW);
    ck_assert_int_eq(job_done(jobs), 2);
    put_job(jobs, TO_BIGQUERY "[name, id]}", NARROW);
    ck_assert_int_eq(job_done(jobs), 0);
    put_job(jobs, TO_BIGQUERY "[name, id]}", CHANGES);
    ck_assert_int_eq(job_done(jobs), 1);
    ck_assert_int_eq(cli(jobs->rig->server, WORDS("remove", jobs->id)).status, 0);
    jobs->id = NULL;
    ck_assert_int_eq(job_done(jobs), 0);
    assert_same_rows(jobs->rig, "things", EVENTS_TABLE, 3);
}
