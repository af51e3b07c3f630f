/* Rows that appear after their time has passed. */
#include "tests/support/scenes.h"

#define NO_ALLOWANCE "ECHO_LATE_ROW_SECONDS=0"

/* Waits until only an open transaction can keep the floor from passing the rows made so far. */
static void outwait_the_margin(void)
{
    g_usleep(1200 * MILLISECOND);
}

static int64_t ledger_rows(Rig *rig)
{
    return sql_number(rig->database, "SELECT count(*) FROM warehouse_ledger");
}

/* The server's role can't see other roles' transactions in pg_stat_activity. */
static Rig *unprivileged_rig(void)
{
    Rig *rig = rig_on(database_new());
    const char *role, *url = least_role(rig->database, &role);
    rig_serve(rig, VIA_STADO, WORDS(text("ECHO_DATABASE_URL=%s", url), NO_ALLOWANCE));
    return rig;
}

#define ADD_ROW "INSERT INTO web_analytics_events (site_id, event_name) VALUES ('s', 'slow');"

/* What a writer does before the runs, between them, and after. */
static const char *const WRITERS[][3] = {
    {"BEGIN;" ADD_ROW, "SELECT", "COMMIT"},
    {"BEGIN", "SELECT", ADD_ROW "COMMIT"},
    {"BEGIN; SAVEPOINT s;" ADD_ROW, "RELEASE s", "COMMIT"},
    {"BEGIN;" ADD_ROW, "PREPARE TRANSACTION 'slow'", "COMMIT PREPARED 'slow'"},
    {"BEGIN;" ADD_ROW "PREPARE TRANSACTION 'slow'", "SELECT", "COMMIT PREPARED 'slow'"},
};

TEST_EACH(a_row_is_delivered_however_long_its_transaction_was_open, WRITERS)
{
    Rig *rig = unprivileged_rig();
    Database *writer = database_session(rig->database);
    sql(writer, "%s", WRITERS[_i][0]);
    add_events(rig->database, 5, "now()");
    outwait_the_margin();
    const char *id = rig_export(rig, "");
    run_loading(rig->server, id, 5);
    sql(writer, "%s", WRITERS[_i][1]);
    run_loading(rig->server, id, 0);
    run_loading(rig->server, id, 0);
    sql(writer, "%s", WRITERS[_i][2]);
    assert_no_warning(run_loading(rig->server, id, 1));
    run_loading(rig->server, id, 0);
    assert_delivered(rig, 6);
    ck_assert_int_eq(ledger_rows(rig), 0);
}

TEST(a_row_stamped_within_the_allowance_is_delivered)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    const char *id = rig_export(rig, "");
    add_events(rig->database, 3, "now() - interval '5 minutes'");
    run_loading(rig->server, id, 3);
    add_events(rig->database, 2, "now() - interval '600 seconds'");
    add_events(rig->database, 1, "(SELECT max(received_at) FROM web_analytics_events)");
    run_loading(rig->server, id, 3);
    assert_delivered(rig, 6);
}

TEST(a_row_stamped_ahead_goes_once_its_time_has_come)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    const char *id = rig_export(rig, "");
    add_events(rig->database, 1, "now() + interval '1 day'");
    assert_warns(run_loading(rig->server, id, 0), "in the future");
    sql(rig->database, "UPDATE web_analytics_events SET received_at = now()");
    assert_no_warning(run_loading(rig->server, id, 1));
}

TEST(a_transaction_that_is_open_for_an_hour_is_named)
{
    Rig *rig = unprivileged_rig();
    Database *writer = database_session(rig->database);
    const char *pid = sql(writer, "BEGIN; SELECT pg_backend_pid()");
    const char *id = rig_export(rig, "");
    sql(rig->database,
        "UPDATE warehouse_checkpoints SET held_mark = held_mark - interval '2 hours'");
    add_events(rig->database, 1, "now()");
    assert_warns(run_loading(rig->server, id, 1), text("pid %s", pid));
    sql(writer, "COMMIT");
    assert_no_warning(run_loading(rig->server, id, 0));
}

TEST(the_ledger_stays_small_though_some_transaction_is_always_open)
{
    Rig *rig = unprivileged_rig();
    const char *id = rig_export(rig, "");
    Database *writers[] = {database_session(rig->database), database_session(rig->database)};
    Database *elsewhere = database_new();
    sql(elsewhere, "BEGIN; CREATE TABLE unrelated ()");
    for (int round = 0; round < 12; round++) {
        sql(writers[round % 2], "COMMIT; BEGIN");
        add_events(writers[round % 2], 10, "now()");
        g_usleep(300 * MILLISECOND);
        run_export(rig->server, id, "done");
        ck_assert_int_le(ledger_rows(rig), 5);
    }
    sql(writers[0], "COMMIT");
    sql(writers[1], "COMMIT");
    run_loading(rig->server, id, 20);
    assert_delivered(rig, 120);
}

static const char *const ZONELESS_TYPES[] = {"timestamp", "date"};

TEST_EACH(times_without_a_zone_may_be_in_any, ZONELESS_TYPES)
{
    Rig *rig = rig_start(VIA_STADO, WORDS(NO_ALLOWANCE));
    sql(rig->database, "ALTER TABLE web_analytics_events ALTER received_at TYPE %s",
        ZONELESS_TYPES[_i]);
    const char *id = rig_export(rig, "");
    for (int round = 0; round < 3; round++) {
        add_events(rig->database, 1, "now() AT TIME ZONE 'Etc/GMT+12'");
        add_events(rig->database, 1, "now() AT TIME ZONE 'Pacific/Kiritimati'");
        assert_warns(run_loading(rig->server, id, 2), "has no time zone");
    }
    assert_delivered(rig, 6);
}

TEST(giving_the_time_column_a_zone_holds_where_the_table_cannot_be_read)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    sql(rig->database, "SET TimeZone = 'America/Denver';"
                       "ALTER TABLE web_analytics_events ALTER received_at TYPE timestamp");
    add_events(rig->database, 3, "now()");
    const char *id = rig_export(rig, "");
    run_loading(rig->server, id, 3);
    sql(rig->database, "ALTER TABLE web_analytics_events ALTER received_at TYPE timestamptz");
    sql(rig->database, "DELETE FROM web_analytics_events"); /* the DATETIME would refuse them */
    assert_error(run_export(rig->server, id, "failed"), "type of the time column has changed");
    change_export(rig->server, id, "'accept':true");
    run_loading(rig->server, id, 0);
    assert_no_warning(run_loading(rig->server, id, 0));
}

TEST(rows_of_a_clock_that_has_gone_back_are_loaded)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    const char *id = rig_export(rig, "");
    sql(rig->database, "UPDATE warehouse_checkpoints SET floor = '2999-01-01Z'");
    add_events(rig->database, 3, "now()");
    const cJSON *report = run_loading(rig->server, id, 3);
    assert_warns(report, "clock has gone back");
    assert_warns(report, "2999-01-01");
    run_loading(rig->server, id, 0);
}
