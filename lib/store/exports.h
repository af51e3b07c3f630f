/* The exports. The caller owns every result; JSON results are in the API's form. An id that is
 * unknown, or no UUID, gives ERROR_NOT_FOUND. */
#pragma once
#include "base/json.h"
#include "postgres/pool.h"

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
