#include "job/engine.h"

#include "source/bigquery_source.h"

enum { MAX_PARTITIONS = 20000 };

static char *project_of_credentials(const char *path)
{
    g_autofree char *text = NULL;
    size_t size = 0;
    g_autoptr(cJSON) file = path != NULL && g_file_get_contents(path, &text, &size, NULL)
                                ? json_parse(text, size, NULL)
                                : NULL;
    const char *own = json_text(file, "project_id");
    return g_strdup(own != NULL ? own : json_text(file, "quota_project_id"));
}

bool engine_open(Engine *engine, const Action *action, const Progress *progress, GError **error)
{
    const Jobs *jobs = progress->jobs;
    *engine = (Engine){NULL, jobs->loader->google, g_strdup(action_text(action, "project")),
                       action_text(action, "location"), progress->run->stop};
    if (!job_is_on_bigquery(action->job))
        return (engine->pool = progress_source(progress, error)) != NULL;
    if (engine->google == NULL)
        return error_set(error, ERROR_FAILED, "for route bigquery, " GOOGLE_NOT_CONFIGURED);
    if (engine->project == NULL)
        engine->project = project_of_credentials(jobs->credentials_path);
    return engine->project != NULL ||
           error_set(error, ERROR_FAILED,
                     "give the action a project to run its queries in; the credentials name none");
}

void engine_clear(Engine *engine)
{
    g_free(engine->project);
}

bool engine_query(const Engine *engine, char *const *sqls, Rows *rows, GError **error)
{
    if (engine->pool == NULL)
        rows->source = bigquery_source_open(engine->google, engine->project, engine->location, sqls,
                                            engine->stop, error);
    else if ((rows->select = select_describe(engine->pool, *sqls, engine->stop, error)) != NULL &&
             select_open(rows->select, *sqls, engine->stop, error))
        rows->source = select_source_new(rows->select, sqls);
    return rows->source != NULL;
}

void rows_clear(Rows *rows)
{
    source_free(rows->source);
    select_free(rows->select);
}

typedef struct {
    const Column *column;
    GPtrArray *ids;
    GHashTable *seen;
} Partitions;

static bool take_partition(void *context, Bytes tuple, GError **error)
{
    Partitions *partitions = context;
    Bytes fields = {tuple.data + 2, tuple.size - 2}, value = {0};
    if (!row_take_value(&fields, &value) || value.data == NULL || partitions->column->repeated)
        return error_set(error, ERROR_FAILED,
                         "a partition's id is NULL or an array; give its rows a plain value, with "
                         "coalesce() in both queries");
    g_autoptr(GString) id = g_string_new(NULL);
    column_append_plain(partitions->column, value, id);
    if (!g_utf8_validate_len(id->str, id->len, NULL))
        return error_set(error, ERROR_FAILED, "a partition's id holds a NUL, or is not UTF-8");
    if (g_hash_table_contains(partitions->seen, id->str))
        return true;
    char *copy = g_strdup(id->str);
    g_ptr_array_add(partitions->ids, copy);
    g_hash_table_add(partitions->seen, copy);
    return partitions->ids->len <= MAX_PARTITIONS ||
           error_set(error, ERROR_FAILED, "there are over %d partitions", MAX_PARTITIONS);
}

char **engine_partitions(const Engine *engine, char *sql, GError **error)
{
    char *const sqls[] = {sql, NULL};
    g_auto(Rows) rows = {0};
    if (!engine_query(engine, sqls, &rows, error))
        return NULL;
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    Partitions partitions = {rows.source->columns->at, ids, seen};
    if (!rows.source->read(rows.source, &(Slice){.query = sql}, take_partition, &partitions,
                           engine->stop, error))
        return NULL;
    g_ptr_array_add(ids, NULL);
    return (char **)g_ptr_array_steal(ids, NULL);
}
