#include "store/metrics.h"

#include "store/fragments.h"
#include "store/store.h"

cJSON *metrics_of_exports(Pool *pool, GError **error)
{
    static const Statement FIGURES = {
        .sql = "SELECT coalesce(json_agg(m ORDER BY id), '[]') FROM (SELECT e.id, " EXPORT_STATUS
               " AS status,"
               " extract(epoch FROM now() - coalesce(exported_through, created_at))::text AS lag,"
               " extract(epoch FROM last_success_at)::text AS last_success,"
               " (SELECT extract(epoch FROM now() - min(floor))::text FROM warehouse_streams"
               "  WHERE export_id = e.id AND isfinite(floor)) AS floor_age,"
               " runs_done::text, runs_failed::text, rows_loaded::text,"
               " (SELECT count(*)::text FROM warehouse_rejected WHERE export_id = e.id) AS rejected"
               " FROM warehouse_exports e" WITH_NEWEST_RUN ") m"};
    g_autoptr(PGresult) result = store_query(pool, &FIGURES, error);
    return result != NULL ? store_json(result, 0, 0) : NULL;
}
