/* The exports. The caller owns every result; JSON results are in the API's form. An id that is
 * unknown, or no UUID, gives ERROR_NOT_FOUND. */
#pragma once
#include "base/json.h"
#include "base/pool.h"

/* Which columns leave Postgres, and how. Each list may be NULL. */
typedef struct {
    char **columns, **exclude, **hash;
} Selection;

/* An export as the loader needs it. It has either `source` and the table's ids, or `job`. */
typedef struct {
    char *id; /* NULL for a definition that is not stored */
    char *source, *job, *project_id, *dataset_id, *table_id;
    char *via; /* "stado" or "google"; NULL while the settings decide */
    bool manage_table;
    Instant start_from, exported_through; /* INSTANT_MIN for none */
    Selection selection;
    char *hash_key_check;
    int64_t max_bad_rows;
} Export;

/* `fields` is an object with the names of warehouse_exports's columns, already checked. */
Export *export_from_json(const cJSON *fields);
void export_free(Export *export);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Export, export_free)

/* Rows at or before the result are not for an ordinary run: they lie under `floor`, or before
 * start_from. */
Instant export_reads_after(const Export *export, Instant floor);

/* How long after it is due an export counts as overdue: an hourly cron's period, and half more. */
#define OVERDUE_AFTER "interval '90 minutes'"

/* clang-format off */
/* For export_from_json(): the warehouse_exports row `e`, as json. */
#define EXPORT_FIELDS                                                                              \
    "(to_jsonb(e) || jsonb_build_object('start_from', " API_TIME("e.start_from") ","               \
    " 'exported_through', " API_TIME("e.exported_through") "))::text"

/* The status of the export `e`. It needs WITH_NEWEST_RUN. */
#define EXPORT_STATUS                                                                              \
    "CASE WHEN r.outcome = 'running' THEN 'running' WHEN e.paused THEN 'paused'"                   \
    " WHEN e.failing THEN 'failing'"                                                               \
    " WHEN greatest(" NEXT_DUE_AT ", e.rescheduled_at) + " OVERDUE_AFTER " < now() THEN 'overdue'" \
    " WHEN e.exported_through IS NULL THEN 'new' ELSE 'ok' END"

/* The export `e` in the API's form, as json. It needs WITH_NEWEST_RUN. */
#define EXPORT_JSON                                                                                \
    "json_build_object('id', e.id, 'source', e.source, 'job', e.job, 'project_id', e.project_id,"  \
    " 'dataset_id', e.dataset_id, 'table_id', e.table_id, 'via', e.via,"                           \
    " 'manage_table', e.manage_table, 'every_hours', e.every_hours, 'paused', e.paused,"           \
    " 'start_from', " API_TIME("e.start_from") ", 'columns', e.columns, 'exclude', e.exclude,"     \
    " 'hash', e.hash, 'max_bad_rows', e.max_bad_rows,"                                             \
    " 'exported_through', " API_TIME("e.exported_through") ", 'created_by', e.created_by,"         \
    " 'created_at', " API_TIME("e.created_at") ", 'status', " EXPORT_STATUS ","                    \
    " 'next_due_at', CASE WHEN NOT e.paused THEN " API_TIME(NEXT_DUE_AT) " END,"                   \
    " 'rejected_rows', (SELECT count(*) FROM warehouse_rejected WHERE export_id = e.id),"          \
    " 'latest_run', CASE WHEN r.id IS NOT NULL THEN " REPORT_JSON " END)"
/* clang-format on */

Export *exports_get(Pool *pool, const char *id, GError **error);
/* The text of an array, oldest first. */
char *exports_list(Pool *pool, GError **error);
/* `state` starts the export's stream, and may be NULL. ERROR_CONFLICT names an export that already
 * does the same. */
cJSON *exports_create(Pool *pool, const cJSON *fields, const cJSON *state, GError **error);
/* Sets the fields that `changes` has. */
cJSON *exports_update(Pool *pool, const char *id, const cJSON *changes, GError **error);
/* Returns the export with its `runs`. ERROR_CONFLICT while it runs. */
cJSON *exports_remove(Pool *pool, const char *id, GError **error);
/* The ids of those that are due, the longest-waiting first. */
char **exports_due(Pool *pool, GError **error);
