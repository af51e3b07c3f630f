#include "store/leases.h"

#include "store/fence.h"
#include "store/fragments.h"
#include "store/store.h"

static char *progress_by_id(const GPtrArray *runs)
{
    g_autoptr(cJSON) all = cJSON_CreateObject();
    for (guint i = 0; i < runs->len; i++)
        run_progress(runs->pdata[i], (Gain){0}, all);
    return json_print(all);
}

bool leases_renew(Pool *pool, const GPtrArray *runs, GError **error)
{
    if (runs->len == 0)
        return true;
    int64_t asked_at = uptime();
    g_autofree char *progress = progress_by_id(runs);
    g_autoptr(PGresult) result = store_query(
        pool,
        SQL("WITH renewed AS (UPDATE warehouse_runs r SET " SET_PROGRESS ","
            "  lease_until = now() + $1::interval"
            "  WHERE outcome = 'running' AND $2::jsonb ? id::text RETURNING id, cancelled)"
            "SELECT json_object_agg(id, cancelled) FROM renewed",
            LEASE, progress),
        error);
    if (result == NULL)
        return false;
    g_autoptr(cJSON) cancelled_by_id = store_json(result, 0, 0);
    for (guint i = 0; i < runs->len; i++) {
        Run *run = runs->pdata[i];
        const cJSON *cancelled = json_get(cancelled_by_id, run->id);
        if (cancelled == NULL)
            run_lose_lease(run);
        else
            run_trust_lease(run, asked_at);
        if (cJSON_IsTrue(cancelled))
            stop_request(run->stop, "cancelled", STOP_NEVER_FORCED);
    }
    return true;
}

cJSON *leases_end_lapsed(Pool *pool, const GPtrArray *own, GError **error)
{
    g_autofree char *own_runs = progress_by_id(own);
    /* No lease ends just after a restart of Postgres: its holder may have pages to record. */
    g_autoptr(PGresult) result = store_query(
        pool,
        SQL("WITH lapsed AS (SELECT r.id, e.via FROM warehouse_runs r"
            "  JOIN warehouse_exports e ON e.id = r.export_id"
            "  WHERE outcome = 'running' AND lease_until < now() AND NOT $1::jsonb ? r.id::text"
            "   AND pg_postmaster_start_time() < now() - interval '15 seconds'"
            "  FOR NO KEY UPDATE SKIP LOCKED),"
            " r AS (UPDATE warehouse_runs r SET outcome = 'failed', finished_at = now(),"
            "  error = $2, error_summary = $2, unsure = via IS DISTINCT FROM 'google'"
            "  FROM lapsed WHERE r.id = lapsed.id RETURNING r.*)," CLOSE_EXPORTS
            "SELECT coalesce(json_agg(" REPORT_JSON "), '[]') FROM r",
            own_runs,
            "the run's lease lapsed: its server died, was frozen or lost Postgres. The next run "
            "goes on from what was recorded; through Stado, pages that were in flight go again "
            "under the same insert ids and may be repeated"),
        error);
    return result != NULL ? store_json(result, 0, 0) : NULL;
}
