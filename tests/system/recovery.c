/* Exports whose table holds rows that their books don't know of. */
#include "tests/support/ways.h"

#include <signal.h>

static void make_again(Trip *trip)
{
    call(trip->rig->server, 200, "DELETE", text(EXPORTS "?export_id=%s", trip->id), NULL);
    trip_export(trip, "");
}

/* 100 rows under the floor and 20 above it are delivered, and 5 are not. */
static void load_and_make_again(Trip *trip)
{
    add_sample_events(trip->rig->database, 100);
    add_events(trip->rig->database, 20, "now()");
    trip_export(trip, "");
    trip_adds(trip, 120);
    add_events(trip->rig->database, 5, "now()");
    make_again(trip);
}

TEST_TIMES(an_export_that_is_made_again_loads_only_what_is_missing, READABLE_WAYS)
{
    Trip trip = trip_on(database_new(), (Way)_i, NULL);
    load_and_make_again(&trip);
    trip_adds(&trip, 5);
    trip_adds(&trip, 0);
    assert_delivered(trip.rig, 125);
}

/* What Google answers about the table; 0 where the server has no credentials. */
static const Mishap REFUSALS[] = {
    {0},
    {"tables.get", .status = 403, .reason = "accessDenied"},
    {"tables.get", .status = 404, .reason = "notFound"},
};

TEST_EACH(made_again_on_an_unreadable_table_it_holds_until_accepted, REFUSALS)
{
    bool signs_in = REFUSALS[_i].status != 0;
    Trip trip = trip_on(database_new(), signs_in ? BY_STADO : BY_STADO_UNREADABLE, NULL);
    if (signs_in)
        fake_add_mishap(trip.rig->fake, &REFUSALS[_i]);
    load_and_make_again(&trip);
    trip_is_held(&trip, "accept");
    trip_answer(&trip, "accept");
    trip_adds(&trip, 5);
    trip_adds(&trip, 0);
    assert_delivered(trip.rig, 125);
}

TEST(a_reset_sends_every_row_to_an_unreadable_table)
{
    Trip trip = trip_on(database_new(), BY_STADO_UNREADABLE, NULL);
    load_and_make_again(&trip);
    trip_is_held(&trip, "reset");
    sql(trip.rig->warehouse, "DELETE FROM " EVENTS);
    trip_answer(&trip, "reset");
    trip_adds(&trip, 125);
    trip_adds(&trip, 0);
    assert_delivered(trip.rig, 125);
}

static const struct {
    Way way;
    const char *key;
} KEYS[] = {
    {BY_LOAD_JOBS, "uuid DEFAULT gen_random_uuid()"},
    {BY_LOAD_JOBS, "bigint GENERATED ALWAYS AS IDENTITY (MINVALUE -50)"},
    {BY_STADO, "uuid DEFAULT gen_random_uuid()"},
    {BY_STADO, "bigint GENERATED ALWAYS AS IDENTITY (START 9007199254740993)"},
};

TEST_EACH(a_table_that_an_earlier_tool_filled_gets_only_what_it_lacks, KEYS)
{
    Database *database = database_new();
    sql(database,
        "CREATE TABLE web_analytics_events (id %s PRIMARY KEY, site_id text, event_name text,"
        " received_at timestamptz NOT NULL)",
        KEYS[_i].key);
    add_events(database, 300, "now() - (i - 1) * interval '17 minutes'");
    Trip trip = trip_on(database, KEYS[_i].way, NULL);
    trip_export(&trip, "");
    sql(trip.rig->warehouse,
        "INSERT INTO " EVENTS " (id, site_id, event_name, received_at) VALUES %s",
        sql(database,
            "SELECT string_agg(format('(%%L,%%L,%%L,%%L)', id, site_id, event_name, received_at), ',')"
            " FROM (SELECT *, row_number() OVER (ORDER BY received_at) AS n"
            "  FROM web_analytics_events) e WHERE n %% 3 <> 1"));
    trip_adds(&trip, 100);
    add_events(database, 5, "now()");
    trip_adds(&trip, 5);
    assert_delivered(trip.rig, 305);
    ck_assert_uint_gt(fake_calls(trip.rig->fake, "jobs.query"), 0);
}

/* Leaves pages in the table that the killed server never recorded, and starts another. */
static Trip killed_during_a_load(void)
{
    Trip trip = trip_on(database_new(), BY_STADO, NULL);
    Rig *rig = trip.rig;
    add_events(rig->database, 2000, AN_HOUR_AGO);
    trip_export(&trip, "");
    start_stalled(rig, trip.id);
    server_end(rig->server, SIGKILL);
    let_go(rig);
    trip_serve(&trip, NULL);
    sql(rig->database, "UPDATE warehouse_runs SET lease_until = now()");
    const cJSON *report = await_report(rig->server, trip.id, 60);
    wait_until(rows_stored(rig) > json_integer(report, "loaded_rows", 0), 10);
    return trip;
}

TEST(a_kill_during_a_load_through_stado_repeats_nothing)
{
    Trip trip = killed_during_a_load();
    run_export(trip.rig->server, trip.id, "done");
    assert_delivered(trip.rig, 2000);
}

TEST(pages_stay_in_doubt_when_their_export_is_made_again)
{
    Trip trip = killed_during_a_load();
    make_again(&trip);
    run_export(trip.rig->server, trip.id, "done");
    assert_delivered(trip.rig, 2000);
}

static const Mishap PASSING_FAULTS[] = {
    {"tables.get", .status = 403, .reason = "quotaExceeded"},
    {"jobs.query", .status = 403, .reason = "quotaExceeded"},
};

TEST_EACH(a_spent_quota_does_not_make_a_table_unreadable, PASSING_FAULTS)
{
    Trip trip = killed_during_a_load();
    fake_add_mishap(trip.rig->fake, &PASSING_FAULTS[_i]);
    run_export(trip.rig->server, trip.id, "failed");
    fake_mend(trip.rig->fake);
    run_export(trip.rig->server, trip.id, "done");
    assert_delivered(trip.rig, 2000);
}

static const Mishap LOST_ANSWERS[] = {
    {INSERT, .skip = 20, .times = 1, .serve = true, .status = 504, .body = "Gateway Timeout"},
    /* By then connections are being used again, and libcurl would resend on another. */
    {INSERT, .skip = 20, .times = 1, .serve = true, .hang_up = true},
};

TEST_EACH(a_page_whose_answer_is_lost_is_not_repeated, LOST_ANSWERS)
{
    Trip trip = trip_on(database_new(), BY_STADO, NULL);
    add_events(trip.rig->database, 2000, AN_HOUR_AGO);
    trip_export(&trip, "");
    use_small_pages(trip.rig);
    fake_add_mishap(trip.rig->fake, &LOST_ANSWERS[_i]);
    run_export(trip.rig->server, trip.id, "done");
    assert_delivered(trip.rig, 2000);
}

TEST_TIMES(an_ordinary_run_bills_no_query, READABLE_WAYS)
{
    Trip trip = trip_on(database_new(), (Way)_i, WORDS("ECHO_LATE_ROW_SECONDS=0"));
    add_events(trip.rig->database, 100, "now() - i * interval '1 hour'");
    trip_export(&trip, "");
    trip_adds(&trip, 100);
    for (int round = 0; round < 4; round++) {
        add_events(trip.rig->database, 10, "now()");
        trip_adds(&trip, 10);
        g_usleep(400 * MILLISECOND); /* so that the floor passes the first of them */
    }
    trip_serve(&trip, NULL);
    trip_adds(&trip, 0);
    assert_delivered(trip.rig, 140);
    ck_assert_uint_eq(fake_calls(trip.rig->fake, "jobs.query"), 0);
}
