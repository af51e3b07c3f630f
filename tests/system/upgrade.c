/* A database that an earlier version left opens whole. */
#include "base/embedded.h"
#include "tests/support/scenes.h"

#define EXPORT_ID "00000000-0000-4000-8000-000000000001"
#define ROW_ID "00000000-0000-4000-8000-000000000002"

enum { FIRST_WITH_A_LEDGER = 3, EARLIER_VERSIONS = 3 };

/* As that version stored it: a run that the cron began has failed after one row. */
static void store_as_of(Database *database, int version)
{
    sql(database, "CREATE TABLE warehouse_migrations (version integer PRIMARY KEY,"
                  " name text NOT NULL, applied_at timestamptz NOT NULL DEFAULT now())");
    for (int i = 0; i < version; i++) {
        sql(database, "%s", migration_files[i].text);
        sql(database, "INSERT INTO warehouse_migrations VALUES (%d, '%s')", i + 1,
            migration_files[i].name);
    }
    add_events(database, 4, "now()");
    sql(database,
        "INSERT INTO web_analytics_events (id, site_id, event_name) VALUES ('" ROW_ID
        "', 's', 'e');"
        "INSERT INTO warehouse_exports (id, source, project_id, dataset_id, table_id, every_hours,"
        " created_by, via) VALUES ('" EXPORT_ID "', 'web_analytics_events', 'acme-data', 'echo',"
        " 'events', 6, 'ops', 'stado');"
        "INSERT INTO warehouse_runs (export_id, started_at, finished_at, outcome, error, source_rows,"
        " loaded_rows, %s) VALUES ('" EXPORT_ID "', now(), now(), 'failed', 'refused', 5, 1, true);"
        "INSERT INTO warehouse_streams (export_id, name) VALUES ('" EXPORT_ID "', '');"
        "INSERT INTO warehouse_ledger SELECT gen_random_uuid(), s.id, received_at, received_at,"
        " substr(sha256(timestamptz_send(received_at) || e.id::text::bytea), 1, 16), false"
        " FROM warehouse_streams s, web_analytics_events e WHERE e.id = '" ROW_ID "'",
        version < 5 ? "by_cron" : "needs_audit");
}

TEST_TIMES(exports_reports_and_the_ledger_carry_over, EARLIER_VERSIONS)
{
    Rig *rig = rig_on(database_new());
    store_as_of(rig->database, FIRST_WITH_A_LEDGER + _i);
    rig_serve(rig, VIA_STADO, NULL);
    const cJSON *export = listed_export(rig->server, EXPORT_ID);
    assert_count(export, "every_hours", 6);
    assert_error(json_get(export, "latest_run"), "refused");

    fit_table(rig, EXPORT_ID);
    assert_count(run_loading(rig->server, EXPORT_ID, 5), "resumed_rows", 1);
    ck_assert_int_eq(rows_stored(rig), 4);
    wait_until(sql_number(rig->database, "SELECT count(*) FROM warehouse_runs WHERE needs_audit") ==
                   0,
               20);
}
