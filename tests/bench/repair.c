/* The memory that a large repair takes. This one needs the strict stand-in, which answers queries.
 */
#include "tests/bench/measure.h"
#include "tests/support/scenes.h"

TEST(repair)
{
    Rig *rig = rig_start(VIA_GOOGLE, NULL);
    /* All on one day, so that the ids of the half that is there must be held at once. */
    sql(rig->database,
        "DROP TABLE web_analytics_events; CREATE TABLE web_analytics_events AS"
        " SELECT i AS id, date_trunc('day', now(), 'UTC') - interval '2 days' + i * interval '10 ms' AS received_at"
        " FROM generate_series(1, %d) i; CREATE INDEX ON web_analytics_events (received_at)",
        2 * MILLION);
    const char *id = rig_export(rig, "");
    run_loading(rig->server, id, 2 * MILLION);
    sql(rig->warehouse, "DELETE FROM " EVENTS " WHERE id %% 2 = 0");
    Server *server = rig_serve(rig, VIA_GOOGLE, NULL);
    const cJSON *findings = call(server, 200, "POST", "/api/warehouse/verify",
                                 text("{'export_id':'%s','repair':true}", id));
    assert_count(json_get(findings, "repair"), "loaded_rows", MILLION);
    ck_assert(json_flag(findings, "ok"));
    assert_count(findings, "warehouse_rows", 2 * MILLION);
    print_at_most("Repair of 1,000,000 missing rows among 2,000,000: peak memory",
                  megabytes(server, "VmHWM"), "MB", 128);
}
