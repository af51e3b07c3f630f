/* Rows that appear, vanish or move under the floor. */
#include "tests/support/ways.h"

#define NO_ALLOWANCE "ECHO_LATE_ROW_SECONDS=0"
#define DAY_1 "2025-03-01"
#define DAY_2 "2025-03-02"
#define ON(day) "timestamptz '" day " 00:00Z' + i * interval '7 minutes'"
#define IDS "(SELECT id FROM web_analytics_events) s"

/* 100 rows on each of two days are delivered, and the floor has passed them. */
static Trip loaded_trip_on(Database *database, Way way, const char *const *settings)
{
    Trip trip = trip_on(database, way, settings);
    add_events(database, 100, ON(DAY_1));
    add_events(database, 100, ON(DAY_2));
    trip_export(&trip, "");
    trip_adds(&trip, 200);
    assert_sql(database, "t", "SELECT floor > '2025-04-01' FROM warehouse_checkpoints");
    return trip;
}

static Trip loaded_trip(Way way)
{
    return loaded_trip_on(database_new(), way, NULL);
}

static void assert_catches_up(const Trip *trip, int64_t missing, int64_t rows)
{
    trip_adds(trip, missing);
    unsigned queries = fake_calls(trip->rig->fake, "jobs.query");
    trip_adds(trip, 0);
    ck_assert_uint_eq(fake_calls(trip->rig->fake, "jobs.query"), queries);
    assert_delivered(trip->rig, rows);
}

TEST_TIMES(a_backfill_is_delivered, ALL_WAYS)
{
    Trip trip = loaded_trip((Way)_i);
    add_events(trip.rig->database, 7, ON(DAY_2));
    add_events(trip.rig->database, 3, ON("2019-12-31"));
    add_events(trip.rig->database, 2, "now() - interval '1 hour'");
    add_events(trip.rig->database, 1, "now()");
    assert_catches_up(&trip, 13, 213);
}

TEST_TIMES(a_backfill_that_leaves_the_count_as_it_was_is_noticed, ALL_WAYS)
{
    Trip trip = loaded_trip((Way)_i);
    sql(trip.rig->database,
        "DELETE FROM web_analytics_events WHERE received_at = '" DAY_2 " 00:07Z'");
    add_events(trip.rig->database, 1, ON(DAY_2));
    if (trip.way == BY_STADO_UNREADABLE) {
        trip_is_held(&trip, DAY_2);
        trip_answer(&trip, "accept");
        run_export(trip.rig->server, trip.id, "done");
    } else {
        trip_adds(&trip, 1);
        ck_assert_int_eq(rig_compare(trip.rig, IDS, EVENTS_TABLE).lost, 0);
    }
    trip_adds(&trip, 0);
    ck_assert_int_eq(rig_compare(trip.rig, IDS, EVENTS_TABLE).repeated, 0);
}

TEST_TIMES(a_rewritten_row_is_not_taken_for_part_of_a_backfill, ALL_WAYS)
{
    Trip trip = loaded_trip((Way)_i);
    sql(trip.rig->database,
        "UPDATE web_analytics_events SET site_id = site_id WHERE received_at = '" DAY_2 " 00:07Z'");
    add_events(trip.rig->database, 7, ON(DAY_2));
    assert_catches_up(&trip, 7, 207);
}

#define FILL_PARTITION                                                   \
    "INSERT INTO other SELECT gen_random_uuid(), 'other', 'event', " ON( \
        DAY_2) " FROM generate_series(1, 30) i"
#define ATTACH "ALTER TABLE web_analytics_events ATTACH PARTITION other FOR VALUES IN ('other')"

static Database *partitioned_source(void)
{
    Database *database = database_new();
    sql(database,
        "CREATE TABLE web_analytics_events (id uuid NOT NULL DEFAULT gen_random_uuid(),"
        " site_id text, event_name text, received_at timestamptz NOT NULL) PARTITION BY LIST (site_id);"
        "CREATE TABLE site PARTITION OF web_analytics_events FOR VALUES IN ('site');"
        "CREATE TABLE other (LIKE web_analytics_events)");
    return database;
}

TEST_TIMES(a_partition_that_is_filled_and_attached_is_delivered, ALL_WAYS)
{
    Trip trip = loaded_trip_on(partitioned_source(), (Way)_i, NULL);
    sql(trip.rig->database, FILL_PARTITION ";" ATTACH);
    assert_catches_up(&trip, 30, 230);
}

TEST_TIMES(a_partition_that_was_filled_long_before_is_delivered, ALL_WAYS)
{
    Database *database = partitioned_source();
    sql(database, FILL_PARTITION);
    Trip trip = loaded_trip_on(database, (Way)_i, NULL);
    sql(database, ATTACH);
    assert_catches_up(&trip, 30, 230);
}

#define SWAP                                                                           \
    "CREATE TABLE rebuilt (LIKE web_analytics_events INCLUDING ALL);"                  \
    "INSERT INTO rebuilt TABLE web_analytics_events; DROP TABLE web_analytics_events;" \
    "ALTER TABLE rebuilt RENAME TO web_analytics_events"

TEST_TIMES(a_swapped_table_is_no_fault_but_rows_that_it_adds_are_noticed, ALL_WAYS)
{
    Trip trip = loaded_trip((Way)_i);
    sql(trip.rig->database, SWAP);
    trip_adds(&trip, 0);
    add_events(trip.rig->database, 7, ON(DAY_1));
    sql(trip.rig->database, SWAP);
    /* Every row has a new writer, so only the destination can show which are the new ones. */
    if (trip.way == BY_STADO_UNREADABLE)
        trip_is_held(&trip, DAY_1);
    else
        assert_catches_up(&trip, 7, 207);
}

static bool someone_waits_for(Database *database, const char *lock)
{
    return sql_number(database,
                      "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database"
                      " WHERE NOT granted AND datname = current_database() AND %s",
                      lock) > 0;
}

TEST_TIMES(a_table_swapped_during_a_run_loses_nothing, ALL_WAYS)
{
    Trip trip = trip_on(database_new(), (Way)_i, NULL);
    Database *database = trip.rig->database, *swapper = database_session(database);
    add_events(database, 100, ON(DAY_1));
    trip_export(&trip, "");
    sql(swapper, "BEGIN;" SWAP);
    start_export(trip.rig->server, trip.id);
    wait_until(someone_waits_for(database, "locktype = 'relation'"), 30);
    sql(swapper, "COMMIT");
    await_report(trip.rig->server, trip.id, 60);
    run_export(trip.rig->server, trip.id, "done");
    assert_delivered(trip.rig, 100);
}

/* Each transaction waits for the test. In both, now() is when the string arrived. */
static void *send_one_long_string(void *pg)
{
    bool sent = pg_execute(
        pg,
        "BEGIN; SELECT pg_advisory_xact_lock(1); COMMIT;"
        "BEGIN; SELECT pg_advisory_xact_lock(2);"
        "INSERT INTO web_analytics_events (site_id, event_name) VALUES ('s', 'late'); COMMIT",
        NULL);
    return sent ? pg : NULL;
}

TEST_TIMES(the_second_transaction_of_one_long_string_is_delivered, ALL_WAYS)
{
    Trip trip = loaded_trip_on(database_new(), (Way)_i, WORDS(NO_ALLOWANCE));
    Database *database = trip.rig->database, *writer = database_session(database);
    sql(database, "SELECT pg_advisory_lock(1), pg_advisory_lock(2)");
    sql(writer, "SELECT");
    pthread_t thread = thread_start(send_one_long_string, writer->pg);
    wait_until(someone_waits_for(database, "objid = 1"), 30);
    g_usleep(1200 * MILLISECOND); /* the floor's margin */
    trip_adds(&trip, 0);
    sql(database, "SELECT pg_advisory_unlock(1)");
    wait_until(someone_waits_for(database, "objid = 2"), 30);
    trip_adds(&trip, 0);
    sql(database, "SELECT pg_advisory_unlock(2)");
    pthread_join(thread, NULL);
    assert_sql(
        database, "t",
        "SELECT received_at < floor FROM web_analytics_events, warehouse_checkpoints WHERE event_name = 'late'");
    assert_catches_up(&trip, 1, 201);
}

TEST_TIMES(a_raised_allowance_covers_rows_that_the_floor_has_passed, ALL_WAYS)
{
    Trip trip = loaded_trip_on(database_new(), (Way)_i, WORDS(NO_ALLOWANCE));
    trip_serve(&trip, WORDS("ECHO_LATE_ROW_SECONDS=7200"));
    add_events(trip.rig->database, 9, "now() - i * interval '10 minutes'");
    assert_catches_up(&trip, 9, 209);
}

TEST_TIMES(an_earlier_start_from_brings_the_rows_before_the_old_one, ALL_WAYS)
{
    Trip trip = trip_on(database_new(), (Way)_i, NULL);
    add_events(trip.rig->database, 100, ON(DAY_1));
    add_events(trip.rig->database, 100, ON(DAY_2));
    trip_export(&trip, "'start_from':'" DAY_2 "T06:00:00Z'");
    trip_adds(&trip, 49);
    trip_adds(&trip, 0);
    change_export(trip.rig->server, trip.id, "'start_from':'" DAY_1 "T00:00:00Z'");
    assert_catches_up(&trip, 151, 200);
}

TEST_TIMES(rows_deleted_at_the_source_are_no_fault_and_bill_no_query, ALL_WAYS)
{
    Trip trip = loaded_trip((Way)_i);
    sql(trip.rig->database,
        "DELETE FROM web_analytics_events WHERE received_at < '" DAY_2 " 06:00Z'");
    assert_no_warning(trip_adds(&trip, 0));
    add_events(trip.rig->database, 5, "now()");
    assert_no_warning(trip_adds(&trip, 5));
    ck_assert_uint_eq(fake_calls(trip.rig->fake, "jobs.query"), 0);
}

#define ERASED \
    " FROM " EVENTS " WHERE received_at < '" DAY_1 " 01:00Z' AND received_at > '2025-01-01'"

TEST_TIMES(rows_deleted_from_bigquery_do_not_come_back, ALL_WAYS)
{
    Trip trip = loaded_trip((Way)_i);
    sql(trip.rig->warehouse, "DELETE" ERASED);
    trip_adds(&trip, 0);
    add_events(trip.rig->database, 7, ON(DAY_2));
    add_events(trip.rig->database, 3, ON("2019-12-31"));
    add_events(trip.rig->database, 20, "now()");
    trip_adds(&trip, 30);
    trip_adds(&trip, 0);
    assert_sql(trip.rig->warehouse, "0", "SELECT count(*)" ERASED);
}

TEST_TIMES(a_backfill_on_a_day_with_rows_deleted_from_bigquery_holds, READABLE_WAYS)
{
    Trip trip = loaded_trip((Way)_i);
    sql(trip.rig->warehouse, "DELETE" ERASED);
    add_events(trip.rig->database, 20, ON(DAY_1) " + interval '12 hours'");
    trip_is_held(&trip, DAY_1);
    trip_answer(&trip, "reset");
    assert_catches_up(&trip, 28, 220);
}

TEST_TIMES(rows_that_only_the_source_has_lost_do_not_hide_those_deleted_from_bigquery,
           READABLE_WAYS)
{
    Trip trip = loaded_trip((Way)_i);
    sql(trip.rig->database, "DELETE FROM web_analytics_events WHERE received_at BETWEEN '" DAY_1
                            " 06:00Z' AND '" DAY_1 " 12:00Z'");
    trip_adds(&trip, 0);
    sql(trip.rig->warehouse, "DELETE" ERASED);
    add_events(trip.rig->database, 20, ON(DAY_1) " + interval '12 hours'");
    trip_is_held(&trip, DAY_1);
}

TEST_TIMES(other_rows_of_the_day_do_not_hide_those_deleted_from_bigquery, READABLE_WAYS)
{
    Trip trip = loaded_trip((Way)_i);
    /* They stand for any rows of the day that the tally does not count. */
    sql(trip.rig->warehouse,
        "INSERT INTO " EVENTS " SELECT * FROM " EVENTS " WHERE received_at BETWEEN '" DAY_1
        " 06:00Z' AND '" DAY_1 " 12:00Z'");
    sql(trip.rig->warehouse, "DELETE" ERASED);
    add_events(trip.rig->database, 1, ON(DAY_1) " + interval '12 hours'");
    trip_is_held(&trip, DAY_1);
}

TEST_TIMES(rows_that_leave_the_source_and_come_back_are_not_repeated, ALL_WAYS)
{
    Trip trip = loaded_trip((Way)_i);
    sql(trip.rig->database,
        "CREATE TABLE away AS TABLE web_analytics_events; TRUNCATE web_analytics_events");
    trip_adds(&trip, 0);
    sql(trip.rig->database, "INSERT INTO web_analytics_events TABLE away");
    if (trip.way == BY_STADO_UNREADABLE) {
        trip_is_held(&trip, DAY_1);
        trip_answer(&trip, "accept");
    }
    trip_adds(&trip, 0);
    assert_delivered(trip.rig, 200);
}

TEST(an_earlier_update_or_a_grant_does_not_make_a_deletion_suspect)
{
    Trip trip = loaded_trip(BY_STADO_UNREADABLE);
    sql(trip.rig->database, "UPDATE web_analytics_events SET country = 'NO'");
    trip_adds(&trip, 0);
    sql(trip.rig->database,
        "GRANT SELECT ON web_analytics_events TO PUBLIC;"
        "DELETE FROM web_analytics_events WHERE received_at < '" DAY_1 " 06:00Z'");
    assert_no_warning(trip_adds(&trip, 0));
}

/* Leaves the books as a clock that was ahead by the SQL interval would have. */
static void move_stored_times(Database *database, const char *by)
{
    age_exports(database, text("%s ago", by));
    sql(database,
        "UPDATE warehouse_exports SET exported_through = exported_through + i FROM CAST('%s' AS interval) i;"
        "UPDATE warehouse_checkpoints SET floor = floor + i, cleared_mark = cleared_mark + i,"
        " held_mark = held_mark + i, recounted_at = recounted_at + i FROM CAST('%s' AS interval) i",
        by, by);
}

TEST_TIMES(a_clock_that_was_two_hours_fast_loses_nothing_under_the_cron, ALL_WAYS)
{
    Trip trip = loaded_trip((Way)_i);
    move_stored_times(trip.rig->database, "2 hours");
    add_events(trip.rig->database, 40, "now()");
    ck_assert_int_eq(call_as(trip.rig->server, CRON_BEARER, "POST", CRON, NULL).status, 200);
    const cJSON *export = listed_export(trip.rig->server, trip.id);
    ck_assert_msg(g_str_equal(json_text(export, "status"), "ok"), "%s", printed(export));
    assert_delivered(trip.rig, 240);
    add_events(trip.rig->database, 5, "now()");
    assert_catches_up(&trip, 5, 245);
}

static const struct {
    Way way;
    const char *type, *now;
} RETYPINGS[] = {
    {BY_STADO, "timestamp", "now() AT TIME ZONE 'America/Denver'"},
    {BY_STADO_UNREADABLE, "timestamp", "now() AT TIME ZONE 'America/Denver'"},
    {BY_LOAD_JOBS, "timestamptz(0)", "now() - interval '0.5 s'"},
    {BY_STADO, "timestamptz(0)", "now() - interval '0.5 s'"},
    {BY_STADO_UNREADABLE, "timestamptz(0)", "now() - interval '0.5 s'"},
};

TEST_EACH(a_time_column_that_loses_its_zone_or_is_rounded_loses_and_repeats_nothing, RETYPINGS)
{
    Trip trip = trip_on(database_new(), RETYPINGS[_i].way, WORDS("ECHO_LATE_ROW_SECONDS=5"));
    Database *database = trip.rig->database;
    /* Rounding takes some of these across the floor, and one across midnight. */
    add_events(database, 200, "now() - interval '0.5 s' - i * interval '50 ms'");
    add_events(database, 1, "'" DAY_1 " 23:59:59.9Z'");
    trip_export(&trip, "");
    trip_adds(&trip, 201);
    sql(database,
        "SET TimeZone = 'America/Denver';"
        "ALTER TABLE web_analytics_events ALTER received_at TYPE %s",
        RETYPINGS[_i].type);
    add_events(database, 10, RETYPINGS[_i].now);
    if (trip.way == BY_STADO_UNREADABLE) {
        trip_is_held(&trip, "accept");
        return;
    }
    trip_adds(&trip, 10);
    trip_adds(&trip, 0);
    assert_same_rows(trip.rig, IDS, EVENTS_TABLE, 211);
}

TEST(load_jobs_wait_until_the_time_column_has_its_zone_again)
{
    Trip trip = loaded_trip(BY_LOAD_JOBS);
    Database *database = trip.rig->database;
    sql(database, "SET TimeZone = 'America/Denver';"
                  "ALTER TABLE web_analytics_events ALTER received_at TYPE timestamp");
    add_events(database, 10, "now()");
    assert_error(run_export(trip.rig->server, trip.id, "failed"), "needs DATETIME");
    sql(database, "ALTER TABLE web_analytics_events ALTER received_at TYPE timestamptz");
    assert_catches_up(&trip, 10, 210);
}
