/* Databases that are restored, copied or failed over. */
#include "tests/support/jobs.h"
#include "tests/support/load_jobs.h"
#include "tests/support/ways.h"

#include <signal.h>

#define OPTIONS "-c fsync=off"

static Database *database_in_folder(const char *folder)
{
    return database_new_on(cluster_start(folder, OPTIONS), "");
}

/* 100 rows are delivered, and 20 more wait for the next run. */
static Trip loaded_trip(Database *database, Way way)
{
    Trip trip = trip_on(database, way, WORDS("ECHO_LOAD_JOB_ROWS=200"));
    add_sample_events(database, 100);
    trip_export(&trip, "");
    trip_adds(&trip, 100);
    add_events(database, 20, "now()");
    return trip;
}

TEST_TIMES(a_restored_dump_holds_and_once_accepted_repeats_nothing, READABLE_WAYS)
{
    Database *restored = database_new();
    Trip trip = loaded_trip(database_new(), (Way)_i);
    database_restore(restored, database_dump(trip.rig->database));
    trip_adds(&trip, 20);

    trip.rig->database = restored;
    trip_serve(&trip, NULL);
    add_events(restored, 5, "now()");
    trip_is_held(&trip, "another database");
    trip_answer(&trip, "accept");
    trip_adds(&trip, 5);
    trip_adds(&trip, 0);
    assert_delivered(trip.rig, 125);
}

static void serve_a_copy(Trip *trip, Database *copy)
{
    database_restore(copy, database_dump(trip->rig->database));
    trip->rig->database = copy;
    trip_serve(trip, NULL);
}

TEST(accepting_one_database_does_not_accept_its_copy)
{
    Database *restored = database_new(), *staging = database_new();
    Trip trip = loaded_trip(database_new(), BY_LOAD_JOBS);
    serve_a_copy(&trip, restored);
    trip_is_held(&trip, "another database");
    trip_answer(&trip, "accept");
    serve_a_copy(&trip, staging);
    trip_is_held(&trip, "another database");
}

TEST(a_clone_of_the_disk_holds_and_the_original_goes_on)
{
    const char *folder = scratch_folder();
    Database *original = database_in_folder(folder);
    Trip trip = loaded_trip(original, BY_LOAD_JOBS);
    Database *clone = database_at(original, cluster_start(cluster_copy(folder, false), OPTIONS));
    Rig staging = {clone, trip.rig->warehouse, trip.rig->fake, NULL};
    Trip staged = {&staging, trip.way, trip.id};
    trip_serve(&staged, NULL);
    add_events(clone, 5, "now()");
    trip_is_held(&staged, "another server");
    trip_adds(&trip, 20);
    assert_delivered(trip.rig, 120);
}

/* Returns the folder of a standby that has all commits so far, and will get no more. */
static const char *lagging_standby(Database *primary, const char *folder)
{
    const char *standby = cluster_copy(folder, true);
    standby_catch_up(database_at(primary, cluster_start(standby, OPTIONS)), primary);
    cluster_stop(standby, "fast");
    return standby;
}

static void fail_over(const Trip *trip, const char *folder, const char *standby)
{
    cluster_replace(folder, standby, OPTIONS);
    wait_until(call_as(trip->rig->server, READ_BEARER, "GET", EXPORTS, NULL).status == 200, 30);
}

TEST_TIMES(a_failover_between_runs_needs_no_person, READABLE_WAYS)
{
    const char *folder = scratch_folder();
    Trip trip = loaded_trip(database_in_folder(folder), (Way)_i);
    const char *standby = lagging_standby(trip.rig->database, folder);
    trip_adds(&trip, 20);
    fail_over(&trip, folder, standby);
    add_events(trip.rig->database, 5, "now()");
    assert_warns(trip_adds(&trip, 5), "failed over");
    assert_no_warning(trip_adds(&trip, 0));
    assert_delivered(trip.rig, 125);
}

/* Lets the requests go that are held, and a few more, and holds the next. */
static void let_a_few_pass(const Trip *trip, bool start)
{
    Fake *fake = trip->rig->fake;
    const char *name = trip->way == BY_LOAD_JOBS ? "upload.last" : INSERT;
    unsigned few = trip->way == BY_LOAD_JOBS ? 2 : 20, before = fake_calls(fake, name);
    fake_mend(fake);
    fake_inject(fake, .call = name, .skip = few, .stall = true);
    fake_release(fake);
    if (start)
        start_export(trip->rig->server, trip->id);
    wait_until(fake_calls(fake, name) > before + few && fake_stalled(fake) > 0, 60);
}

static bool runs_to_success(const Trip *trip)
{
    Answer answer = call_as(trip->rig->server, INTERNAL_BEARER, "POST", RUNS,
                            text("{'export_id':'%s'}", trip->id));
    ck_assert_str_eq(member(listed_export(trip->rig->server, trip->id), "held"), "null");
    return answer.status == 200 && g_str_equal(json_text(answer.json, "outcome"), "done");
}

static const struct {
    Way way;
    bool knows_of_the_run; /* the standby */
} FAILOVERS[] = {{BY_LOAD_JOBS, false}, {BY_LOAD_JOBS, true}, {BY_STADO, false}, {BY_STADO, true}};

TEST_EACH(a_failover_during_a_run_needs_no_person, FAILOVERS)
{
    const char *folder = scratch_folder();
    Trip trip = loaded_trip(database_in_folder(folder), FAILOVERS[_i].way);
    bool knows = FAILOVERS[_i].knows_of_the_run;
    add_events(trip.rig->database, 4000, "now() - i * interval '1 ms'");
    use_small_pages(trip.rig);
    if (knows)
        let_a_few_pass(&trip, true);
    const char *standby = lagging_standby(trip.rig->database, folder);
    let_a_few_pass(&trip, !knows);
    fail_over(&trip, folder, standby);
    let_go(trip.rig);
    wait_until(runs_to_success(&trip), 60);
    trip_adds(&trip, 0);
    assert_delivered(trip.rig, 4120);
}

TEST(a_load_job_that_a_failover_has_forgotten_is_waited_for)
{
    const char *folder = scratch_folder();
    Trip trip = loaded_trip(database_in_folder(folder), BY_LOAD_JOBS);
    Rig *rig = trip.rig;
    const char *standby = lagging_standby(rig->database, folder);
    rig->fake->holds_jobs = true;
    start_export(rig->server, trip.id);
    wait_until(strstr(load_jobs(rig), "running") != NULL, 30);
    fail_over(&trip, folder, standby);
    start_export(rig->server, trip.id);
    g_usleep(SECOND); /* long enough to look at the table, which lacks the job's rows as yet */
    rig->fake->holds_jobs = false;
    wait_until(runs_to_success(&trip), 60);
    ck_assert_str_eq(load_jobs(rig), "100,20");
    assert_delivered(rig, 120);
}

TEST(a_recovery_to_an_earlier_day_holds)
{
    const char *folder = scratch_folder();
    Trip trip = loaded_trip(database_in_folder(folder), BY_LOAD_JOBS);
    const char *standby = lagging_standby(trip.rig->database, folder);
    trip_adds(&trip, 20);
    fail_over(&trip, folder, standby);
    age_exports(trip.rig->database, "1 day");
    trip_is_held(&trip, "earlier time");
    trip_answer(&trip, "accept");
    trip_adds(&trip, 0);
    assert_delivered(trip.rig, 120);
}

static Database *standby_of(Database *primary, const char *folder)
{
    return database_at(primary, cluster_start(cluster_copy(folder, true), OPTIONS));
}

static void add_item(Database *primary, Database *standby)
{
    sql(primary, "INSERT INTO items DEFAULT VALUES");
    standby_catch_up(standby, primary);
}

static bool floor_passes(JobRig *jobs, Database *primary, Database *standby, const char *time)
{
    add_item(primary, standby);
    job_done(jobs);
    return *sql(jobs->rig->database, "SELECT floor > '%s' FROM warehouse_checkpoints", time) == 't';
}

TEST(a_standby_route_restored_into_a_new_cluster_holds_and_then_moves_on)
{
    const char *folder = scratch_folder();
    Database *primary = database_in_folder(folder);
    sql(primary, "CREATE TABLE items (id serial, ts timestamptz DEFAULT now())");
    /* The new cluster's transaction ids will be far below this one's. */
    sql(primary,
        "DO $$ BEGIN FOR i IN 1..20000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$");
    Database *standby = standby_of(primary, folder), *slow = database_session(primary);
    JobRig *jobs = job_rig_start(
        VIA_STADO, WORDS(text("ECHO_ROUTE_SHOP_URL=%s", standby->url), "ECHO_LATE_ROW_SECONDS=0"));
    sql(jobs->target, "CREATE TABLE mart.items (id int CONSTRAINT ak_items_4_uniq UNIQUE)");
    put_job(jobs,
            "- {do: export, file: input.sql, cols: id, pkcols: id, changedetection: ts,"
            " ts_col: ts, to: direct}",
            "SELECT id, ts FROM items WHERE ts > '{{last_value_ts}}' ORDER BY ts");
    sql(slow, "BEGIN; SELECT pg_current_xact_id()");
    add_item(primary, standby);
    ck_assert_int_eq(job_done(jobs), 1);

    const char *new_folder = cluster_restored(primary, database_dump(primary));
    primary = database_at(primary, cluster_start(new_folder, OPTIONS));
    standby = standby_of(primary, new_folder);
    ck_assert_int_eq(server_end(jobs->rig->server, SIGTERM), 0);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (const char *const *setting = jobs->settings; *setting != NULL; setting++)
        g_strv_builder_add(builder, *setting);
    g_strv_builder_add(builder, text("ECHO_ROUTE_SHOP_URL=%s", standby->url));
    g_auto(GStrv) settings = g_strv_builder_end(builder);
    const Server *server = rig_serve(jobs->rig, VIA_STADO, (const char *const *)settings);
    add_item(primary, standby);
    assert_contains(job_failed(jobs), "ECHO_ROUTE_SHOP_URL leads to another database");
    ck_assert_str_eq(json_text(listed_export(server, jobs->id), "status"), "held");

    change_export(server, jobs->id, "'accept':true");
    const char *accepted_at = sql(primary, "SELECT now()");
    wait_until(floor_passes(jobs, primary, standby, accepted_at), 15);
    assert_sql(jobs->target, sql(primary, "SELECT id FROM items ORDER BY id"),
               "SELECT id FROM mart.items ORDER BY id");
}

TEST(what_a_server_will_not_tell_is_left_out)
{
    Database *database = database_new();
    const char *role = NULL;
    Database limited = *database;
    limited.url = least_role(database, &role);
    sql(database, "REVOKE EXECUTE ON FUNCTION pg_control_system FROM PUBLIC");
    Server *server = server_start(&limited, NULL);
    create_export(server, "");
    assert_sql(database, "f|t|t",
               "SELECT cluster IS NOT NULL, database IS NOT NULL, timeline IS NOT NULL"
               " FROM warehouse_databases");
}
