/* Destinations that never finish answering. Each takes its full time, so they go side by side. */
#include "tests/support/scenes.h"

#include <signal.h>

static void misbehave(Exchange *exchange, void *context G_GNUC_UNUSED)
{
    if (strstr(exchange->body->str, "\"hangs\"") != NULL)
        exchange_stall(exchange);
    exchange->hang_up = strstr(exchange->body->str, "\"hangs_up\"") != NULL;
    exchange->trickle = strstr(exchange->body->str, "\"trickles\"") != NULL;
    exchange_answer(exchange, exchange->trickle ? 200 : 503, "{\"ok\":");
}

TEST(no_destination_keeps_a_run_or_a_shutdown_waiting)
{
    static const char *const TABLES[][2] = {{"hangs", "no answer from"},
                                            {"trickles", "no answer from"},
                                            {"hangs_up", "no answer from"},
                                            {"stays_away", "HTTP 503"}};
    Rig *rig = rig_start(VIA_STADO, NULL);
    Server *server = rig->server;
    add_events(rig->database, 10, AN_HOUR_AGO);
    fake_hook(rig->fake, misbehave, NULL);
    const char *ids[G_N_ELEMENTS(TABLES)];
    for (size_t i = 0; i < G_N_ELEMENTS(TABLES); i++)
        start_export(server, ids[i] = rig_export(rig, text("'table_id':'%s'", TABLES[i][0])));

    Server *ending = rig_serve(rig, VIA_STADO, NULL);
    const char *cut_off = create_export(ending, "'dataset_id':'hangs'");
    start_export(ending, cut_off);
    wait_until(fake_stalled(rig->fake) == 2, 30);
    int64_t asked_at = uptime();
    ck_assert_int_eq(server_end(ending, SIGTERM), 0);
    ck_assert_int_lt(uptime() - asked_at, 20 * SECOND);
    const cJSON *report = await_report(server, cut_off, 1);
    assert_error(report, "shutting down");
    assert_warns(report, "may be repeated");

    for (size_t i = 0; i < G_N_ELEMENTS(TABLES); i++) {
        report = await_report(server, ids[i], 90);
        assert_error(report, TABLES[i][1]);
        assert_count(report, "loaded_rows", 0);
    }
    let_go(rig);
}
