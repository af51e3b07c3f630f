#include "tests/support/scenes.h"

const char *least_role(Database *database, const char **role)
{
    g_autofree char *sources = NULL;
    ck_assert(g_file_get_contents("migrations/001_sources.sql", &sources, NULL, NULL));
    const char *url = database_role(database, role);
    sql(database,
        "%s; GRANT SELECT ON ALL TABLES IN SCHEMA public TO %s;"
        "GRANT INSERT ON automation_audit TO %s; GRANT CREATE ON SCHEMA public TO %s",
        sources, *role, *role, *role);
    return url;
}

const cJSON *run_loading(const Server *server, const char *id, int64_t rows)
{
    const cJSON *report = run_export(server, id, "done");
    ck_assert_msg(json_integer(report, "source_rows", -1) == rows &&
                      json_integer(report, "loaded_rows", -1) == rows,
                  "expected %d rows: %s", (int)rows, printed(report));
    return report;
}

void use_small_pages(Rig *rig)
{
    rig->fake->stado_body_cap = 16 << 10;
}

const cJSON *start_stalled(Rig *rig, const char *id)
{
    use_small_pages(rig);
    /* The first few requests find the cap. */
    fake_inject(rig->fake, .call = INSERT, .skip = 15, .stall = true);
    const cJSON *report = start_export(rig->server, id);
    wait_until(fake_stalled(rig->fake) > 0, 60);
    return report;
}

void let_go(Rig *rig)
{
    fake_mend(rig->fake);
    fake_release(rig->fake);
}

static void refuse_marked(Exchange *exchange, void *marker)
{
    if (exchange->body->len <= exchange->fake->stado_body_cap &&
        strstr(exchange->body->str, marker) != NULL)
        exchange_answer(exchange, 400, "{\"ok\":false,\"error\":{\"code\":\"invalid_request\"}}");
}

void refuse_requests_with(Rig *rig, const char *marker)
{
    fake_hook(rig->fake, refuse_marked, until_test_ends(g_strdup(marker), g_free));
}

void fit_table(Rig *rig, const char *id)
{
    const char *path = text("/api/warehouse/schema?export_id=%s", id);
    fake_table_make(rig->fake->tables, EVENTS_TABLE, call(rig->server, 200, "GET", path, NULL));
}

int64_t rows_stored(Rig *rig)
{
    return sql_number(rig->warehouse, "SELECT count(*) FROM " EVENTS);
}

const cJSON *change_export(const Server *server, const char *id, const char *changes)
{
    return call(server, 200, "PATCH", EXPORTS, text("{'export_id':'%s',%s}", id, changes));
}

void age_exports(Database *database, const char *interval)
{
    sql(database,
        "UPDATE warehouse_exports SET created_at = created_at - interval '%s',"
        " rescheduled_at = rescheduled_at - interval '%s';"
        "UPDATE warehouse_runs SET started_at = started_at - interval '%s'",
        interval, interval, interval);
}

const char *warnings_of(const cJSON *report)
{
    g_auto(GStrv) warnings = json_strings(json_get(report, "warnings"));
    ck_assert_ptr_nonnull(warnings);
    return until_test_ends(g_strjoinv("\n", warnings), g_free);
}
