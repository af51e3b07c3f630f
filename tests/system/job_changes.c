/* changedetection: ts. */
#include "tests/support/jobs.h"
#include "tests/support/scenes.h"

#include <signal.h>

/* The two samples of the specification, and the query of the second. */
#define SAMPLE(cols)                                                              \
    " - do: export\n   file: input.sql\n   cols:\n" cols "   pkcols:\n    - id\n" \
    "   changedetection: ts\n   ts_col: modified_ts\n   to: direct\n"
#define WITH_TIME SAMPLE("    - id\n    - name\n    - modified_ts\n")
#define WITHOUT_TIME SAMPLE("    - id\n    - some_field\n")
#define QUERY                                                                       \
    "-- input.sql\nSELECT id, name, modified_ts\nFROM source_schema.source_table\n" \
    "WHERE modified_ts > '{{last_value_ts}}'::timestamp\nORDER BY modified_ts\n"
#define TABLE "source_schema.source_table"
#define LONG_AGO "timestamp '2025-03-01 10:00:00.123456'"

static void make_table(Database *source, const char *type)
{
    sql(source,
        "CREATE SCHEMA source_schema; CREATE TABLE " TABLE
        " (id serial, name text, modified_ts %s)",
        type);
}

static JobRig *start(const char *type, const char *const *settings)
{
    JobRig *jobs = job_rig_start(VIA_STADO, settings);
    make_table(jobs->source, type);
    sql(jobs->target, "CREATE TABLE mart.items (id int, name text, some_field text,"
                      " modified_ts timestamptz, CONSTRAINT ak_items_4_uniq UNIQUE (id))");
    put_job(jobs, WITH_TIME, QUERY);
    return jobs;
}

static void add(Database *source, int rows, const char *at)
{
    sql(source,
        "INSERT INTO " TABLE
        " (name, modified_ts) SELECT 'n' || i, %s FROM generate_series(1, %d) i",
        at, rows);
}

static int64_t arrived(const JobRig *jobs)
{
    return sql_number(jobs->target, "SELECT count(*) FROM mart.items");
}

static void set_zone(JobRig *jobs, const char *zone)
{
    sql(jobs->source, "ALTER DATABASE %s SET TimeZone = '%s'", jobs->source->name, zone);
}

static const char *const TYPES[] = {"timestamp", "timestamptz", "date"};

TEST_EACH(the_sample_reads_only_what_changed, TYPES)
{
    JobRig *jobs = start(TYPES[_i], NULL);
    set_zone(jobs, "America/Los_Angeles");
    ck_assert_int_eq(job_done(jobs), 0);
    add(jobs->source, 1, "timestamp '0001-01-01'");
    add(jobs->source, 4, LONG_AGO " + i * interval '1 day'");
    ck_assert_int_eq(job_done(jobs), 5);
    ck_assert_int_eq(job_done(jobs), 0);
    sql(jobs->source, "UPDATE " TABLE " SET name = 'new', modified_ts = '2025-04-01' WHERE id = 2");
    ck_assert_int_eq(job_done(jobs), 1);
    ck_assert_str_eq(sql(jobs->target, "SELECT id FROM mart.items WHERE name = 'new'"), "2");
    ck_assert_int_eq(arrived(jobs), 5);
}

TEST(a_timestamp_after_cols_is_not_inserted_and_placeholders_are_filled)
{
    JobRig *jobs = start("timestamptz", NULL);
    set_zone(jobs, "Asia/Kolkata");
    put_job(jobs, WITHOUT_TIME,
            "SELECT id, '{{target_schema}}.{{ target_table }} {{last_value_ts}}', modified_ts"
            " FROM " TABLE " WHERE {{source_column_ts}} > '{{ last_value_ts }}' ORDER BY 3;");
    add(jobs->source, 1, "'2025-03-01 10:00:00.12+05:30'");
    job_done(jobs);
    add(jobs->source, 2, LONG_AGO " + i * interval '1 day'");
    job_done(jobs);
    ck_assert_str_eq(
        sql(jobs->target, "SELECT some_field, modified_ts FROM mart.items WHERE id = 2"),
        "mart.items 2025-03-01 10:00:00.120000+05:30|");
}

/* Groups of every size below the LIMIT, through > and >=, in text and binary. */
TEST_TIMES(a_limit_through_equal_timestamps_loses_and_repeats_nothing, 4)
{
    JobRig *jobs = start("timestamp", NULL);
    if (_i >= 2)
        sql(jobs->target, "ALTER TABLE mart.items ALTER name TYPE name");
    put_job(jobs, WITH_TIME,
            text("SELECT * FROM " TABLE " WHERE modified_ts %s '{{last_value_ts}}'"
                 " ORDER BY modified_ts, random() LIMIT 7",
                 _i % 2 == 0 ? ">" : ">="));
    GRand *random = seeded_random();
    int total = 0;
    for (int group = 0; group < 30; group++) {
        int rows = g_rand_int_range(random, 1, 7);
        add(jobs->source, rows, text(LONG_AGO " + interval '%d ms'", group));
        total += rows;
    }
    ck_assert_int_eq(job_done(jobs), total);
    ck_assert_int_eq(arrived(jobs), total);
}

#define VALUE "'{{last_value_ts}}'"
static const struct {
    const char *type, *step, *left, *right;
} SHAPES[] = {
    {"timestamptz", "1 us", "modified_ts", VALUE},
    {"timestamp(3)", "1 ms", "modified_ts", VALUE "::timestamp(3)"},
    {"timestamp(0)", "1 s", "extract(epoch FROM modified_ts)::bigint",
     "extract(epoch FROM " VALUE "::timestamp)::bigint"},
    {"date", "1 day", "modified_ts", VALUE},
};

/* Each shape through > and >=, with no LIMIT, a plain one and one that the text does not show. */
TEST_EACH(a_query_of_any_shape_gets_each_row_once, SHAPES)
{
    static const char *const ENDINGS[] = {"", "LIMIT 5", "LIMIT (SELECT 5)",
                                          "FETCH FIRST 5 ROWS WITH TIES"};
    JobRig *jobs = start(SHAPES[_i].type, NULL);
    sql(jobs->target, "ALTER TABLE mart.items DROP CONSTRAINT ak_items_4_uniq");
    GRand *random = seeded_random();
    int total = 0, steps = 0;
    for (size_t round = 0; round < 2 * G_N_ELEMENTS(ENDINGS); round++) {
        put_job(jobs,
                "- {do: export, file: input.sql, cols: [id, name], changedetection: ts,"
                " ts_col: modified_ts}\n- do: import\n",
                text("SELECT * FROM " TABLE " WHERE %s %s %s ORDER BY modified_ts %s",
                     SHAPES[_i].left, round % 2 == 0 ? ">" : ">=", SHAPES[_i].right,
                     ENDINGS[round / 2]));
        for (int groups = g_rand_int_range(random, 6, 12); groups > 0; groups--) {
            int rows = g_rand_int_range(random, 1, 5);
            steps += g_rand_int_range(random, 1, 3);
            add(jobs->source, rows,
                text("timestamp '2020-03-01' + %d * interval '%s'", steps, SHAPES[_i].step));
            total += rows;
        }
        if (round > 0) { /* each round has another query */
            job_failed(jobs);
            change_export(jobs->rig->server, jobs->id, "'accept':true");
        }
        job_done(jobs);
        ck_assert_str_eq(sql(jobs->target, "SELECT count(*), count(DISTINCT id) FROM mart.items"),
                         text("%d|%d", total, total));
    }
}

TEST(rows_that_the_query_gave_arrive_even_if_it_then_rounds_past_them)
{
    JobRig *jobs = start("timestamp", NULL);
    put_job(jobs, WITH_TIME,
            "SELECT * FROM " TABLE " WHERE modified_ts > " VALUE "::timestamp(0) ORDER BY 3");
    add(jobs->source, 8, LONG_AGO " + i * interval '100 ms'");
    ck_assert_int_eq(job_done(jobs), 8);
}

TEST(a_clock_behind_the_saved_value_has_every_row_read_again)
{
    JobRig *jobs = start("timestamptz", NULL);
    job_done(jobs);
    sql(jobs->rig->database, "UPDATE warehouse_checkpoints SET floor = now() + interval '1 hour'");
    add(jobs->source, 3, LONG_AGO);
    ck_assert_int_eq(job_done(jobs), 3);
}

static const struct {
    const char *clause;
    int later_rows;
} LIMITS[] = {{"LIMIT 5", 0}, {"FETCH FIRST 5 ROWS ONLY", 1}, {"LIMIT (SELECT 5)", 1}};

TEST_EACH(one_timestamp_that_fills_the_limit_fails_until_it_is_raised, LIMITS)
{
    JobRig *jobs = start("timestamp", NULL);
    put_job(jobs, WITH_TIME, text(QUERY "%s", LIMITS[_i].clause));
    add(jobs->source, 2, LONG_AGO " - interval '1 s'");
    add(jobs->source, 8, LONG_AGO);
    add(jobs->source, LIMITS[_i].later_rows, LONG_AGO " + interval '1 s'");
    assert_contains(job_failed(jobs), "fill the query's LIMIT of 5");
    put_job(jobs, WITH_TIME, QUERY "FETCH FIRST 5 ROWS WITH TIES");
    job_done(jobs);
    ck_assert_int_eq(arrived(jobs), 10 + LIMITS[_i].later_rows);
}

TEST(many_rows_may_share_one_timestamp)
{
    JobRig *jobs = start("timestamp", NULL);
    add(jobs->source, 100000, LONG_AGO);
    ck_assert_int_eq(job_done(jobs), 100000);
    ck_assert_int_eq(arrived(jobs), 100000);
    ck_assert_int_eq(job_done(jobs), 0);
}

TEST(a_run_stops_near_now_and_the_next_gets_further)
{
    JobRig *jobs = start("timestamptz", NULL);
    put_job(jobs, WITH_TIME, QUERY "LIMIT 10");
    add(jobs->source, 25, "now() - i * interval '1 ms'");
    ck_assert_int_eq(job_done(jobs), 10);
    ck_assert_int_eq(job_done(jobs), 19);
    ck_assert_int_eq(job_done(jobs), 25);
    ck_assert_int_eq(job_done(jobs), 25);
    ck_assert_int_eq(arrived(jobs), 25);
}

TEST_EACH(a_row_that_commits_late_is_picked_up, TYPES)
{
    JobRig *jobs = start(TYPES[_i], WORDS("ECHO_LATE_ROW_SECONDS=0"));
    add(jobs->source, 1, LONG_AGO);
    job_done(jobs);
    Database *slow = database_session(jobs->source);
    sql(slow, "BEGIN");
    add(slow, 1, "now()");
    add(jobs->source, 1, "now()");
    job_done(jobs);
    ck_assert_int_eq(arrived(jobs), 2);
    sql(slow, "COMMIT");
    job_done(jobs);
    ck_assert_int_eq(arrived(jobs), 3);
}

TEST(a_row_from_the_future_does_not_drag_the_saved_value)
{
    JobRig *jobs = start("timestamptz", NULL);
    add(jobs->source, 1, LONG_AGO);
    add(jobs->source, 1, "'2999-01-01'");
    add(jobs->source, 1, "'infinity'");
    job_done(jobs);
    add(jobs->source, 1, LONG_AGO " + interval '1 s'");
    job_done(jobs);
    ck_assert_int_eq(arrived(jobs), 4);
}

TEST(a_null_or_unordered_timestamp_fails_and_nothing_is_lost)
{
    JobRig *jobs = start("timestamp", NULL);
    add(jobs->source, 200000, LONG_AGO " + i * interval '1 s'");
    add(jobs->source, 1, LONG_AGO);
    put_job(jobs, WITH_TIME,
            "SELECT * FROM " TABLE " WHERE modified_ts > '{{last_value_ts}}' ORDER BY id");
    assert_contains(job_failed(jobs), "row 200001 of the result is out of order");
    put_job(jobs, WITH_TIME, QUERY);
    ck_assert_int_eq(job_done(jobs), 200001);
    put_job(jobs, WITH_TIME, "SELECT 1, 'a', NULL::timestamp");
    assert_contains(job_failed(jobs), "NULL timestamp");
    put_job(jobs, WITH_TIME, "SELECT 1, 'a', 5");
    assert_contains(job_failed(jobs), "must be a timestamptz, a timestamp or a date");
}

TEST(a_failed_or_killed_run_goes_on_from_its_last_batch)
{
    JobRig *jobs = start("timestamp", NULL);
    add(jobs->source, 60000, LONG_AGO " + i / 7 * interval '1 s'");
    sql(jobs->target, "ALTER TABLE mart.items ADD CONSTRAINT picky CHECK (id < 59000)");
    assert_contains(job_failed(jobs), "picky");
    int64_t stored = arrived(jobs);
    ck_assert_int_gt(stored, 0);
    server_end(jobs->rig->server, SIGKILL);
    rig_serve(jobs->rig, VIA_STADO, jobs->settings);
    sql(jobs->target, "ALTER TABLE mart.items DROP CONSTRAINT picky");
    ck_assert_int_le(job_done(jobs), 60000 - stored + 7);
    ck_assert_int_eq(arrived(jobs), 60000);
}

static const char *const CLAUSES[] = {"", "LIMIT 3"};

/* Warsaw has 02:00 to 03:00 twice on that day, and the sample's cast drops the offset. */
TEST_EACH(the_hour_that_comes_twice_loses_nothing, CLAUSES)
{
    JobRig *jobs = start("timestamptz", NULL);
    set_zone(jobs, "Europe/Warsaw");
    put_job(jobs, WITH_TIME, text(QUERY "%s", CLAUSES[_i]));
    add(jobs->source, 5, "timestamptz '2025-10-26 02:00+02' + i * interval '5 min'");
    job_done(jobs);
    add(jobs->source, 12, "timestamptz '2025-10-26 02:25+02' + i * interval '10 min'");
    job_done(jobs);
    ck_assert_int_eq(arrived(jobs), 17);
}

/* The allowance puts the horizon in the first 01:00 to 02:00 of a day whose clocks went back. */
TEST(a_column_without_a_zone_is_read_again_from_before_clocks_went_back)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autoptr(GDateTime) day = g_date_time_add_days(now, -100);
    int64_t midnight = g_date_time_to_unix(day) / 86400 * 86400;
    int64_t late = g_date_time_to_unix(now) - (midnight + 5 * 3600 + 45 * 60);
    JobRig *jobs = start("timestamp", WORDS(text("ECHO_LATE_ROW_SECONDS=%s", digits(late).text)));
    int number = g_date_time_get_day_of_year(day) - 1;
    set_zone(jobs, text("AAA5BBB,%d,%d", (number + 180) % 365, number));
    const char *date = text("(to_timestamp(%s) AT TIME ZONE 'UTC')", digits(midnight).text);
    add(jobs->source, 1, text("%s + interval '1:40'", date));
    job_done(jobs);
    add(jobs->source, 1, text("%s + interval '1:10'", date));
    job_done(jobs);
    ck_assert_int_eq(arrived(jobs), 2);
}

static const char *standby_start(const char *primary_url, const char *primary_folder)
{
    const char *folder = scratch_folder();
    write_file(folder, "port", text("%d", free_port()));
    Outcome copied = run_program(
        WORDS("sh", "-c",
              "pg_basebackup -NR -c fast -d \"$0\" -D \"$2/data\" && cp \"$1/password\" \"$2\" &&"
              " chown -R --reference \"$1/data\" \"$2\"",
              primary_url, primary_folder, folder),
        NULL);
    ck_assert_msg(copied.status == 0, "%s", copied.err);
    return cluster_start(folder, "-c fsync=off");
}

TEST(a_standby_holds_the_saved_value_back_for_its_primary)
{
    const char *folder = scratch_folder();
    const char *primary_url = cluster_start(folder, "-c fsync=off");
    Database *primary = database_new_on(primary_url, "");
    make_table(primary, "timestamptz");
    const char *standby_url = standby_start(primary_url, folder);
    Database *standby = database_session(&(Database){primary->name, .cluster_url = standby_url});
    JobRig *jobs = start("timestamptz", WORDS(text("ECHO_ROUTE_SHOP_URL=%s", standby->url),
                                              "ECHO_LATE_ROW_SECONDS=0"));
    add(primary, 1, LONG_AGO);
    wait_until(sql_number(standby, "SELECT count(*) FROM " TABLE) == 1, 30);
    ck_assert_int_eq(job_done(jobs), 1);
    ck_assert_int_eq(job_done(jobs), 0);

    /* The writer that is still open has the higher id, so the standby's snapshot omits it. */
    Database *slow = database_session(primary);
    sql(primary, "BEGIN; SELECT pg_current_xact_id()");
    sql(slow, "BEGIN");
    add(slow, 1, "now()");
    sql(primary, "SELECT pg_sleep(1.2)");
    add(primary, 1, "clock_timestamp()");
    sql(primary, "SELECT pg_sleep(1.2); COMMIT");
    wait_until(sql_number(standby, "SELECT count(*) FROM " TABLE) == 2, 30);
    job_done(jobs);
    sql(standby, "SELECT pg_wal_replay_pause()");
    sql(slow, "COMMIT");
    job_done(jobs);
    sql(standby, "SELECT pg_wal_replay_resume()");
    wait_until(sql_number(standby, "SELECT count(*) FROM " TABLE) == 3, 30);
    job_done(jobs);
    ck_assert_int_eq(arrived(jobs), 3);
}

TEST(a_target_that_is_made_anew_is_filled_again)
{
    static const char CREATE[] =
        "CREATE TABLE mart.items (id int CONSTRAINT ak_items_4_uniq UNIQUE)";
    JobRig *jobs = job_rig_start(VIA_STADO, NULL);
    sql(jobs->source,
        "CREATE TABLE t AS SELECT i AS id, now() - i * interval '1 day' AS ts FROM generate_series(1, 5) i");
    sql(jobs->target, CREATE);
    put_job(
        jobs,
        "- {do: export, file: input.sql, cols: id, pkcols: id, changedetection: ts, ts_col: ts, to: direct}",
        "SELECT id, ts FROM t WHERE ts > '{{last_value_ts}}' ORDER BY ts");
    ck_assert_int_eq(job_done(jobs), 5);
    ck_assert_int_eq(job_done(jobs), 0);
    sql(jobs->target, "DROP TABLE mart.items; %s", CREATE);
    ck_assert_int_eq(job_done(jobs), 5);
    put_job_file(jobs, JOB, "input.sql", "SELECT id, ts FROM t ORDER BY ts LIMIT 3");
    assert_contains(job_failed(jobs), "a LIMIT but no {{last_value_ts}}");
}
