#include "source/bigquery_source.h"

#include "google/rows.h"
#include "source/statements.h"

#include <stdatomic.h>

enum { QUERIES_AT_ONCE = 4 };

typedef struct {
    Statements statements;
    Google *google;
    const char *project, *location;
    Columns *columns;
    _Atomic(Query *) first; /* until a reader takes it */
} BigQuerySource;

static bool check_columns(const BigQuerySource *source, const Query *query, GError **error)
{
    g_autoptr(Columns) columns = bigquery_columns(query);
    bool same = columns->count == source->columns->count;
    for (size_t i = 0; same && i < columns->count; i++)
        same = g_str_equal(columns->at[i].name, source->columns->at[i].name) &&
               columns->at[i].type == source->columns->at[i].type;
    return same || error_set(error, ERROR_FAILED, "the partitions' columns are not all the same");
}

static bool read_slice(Source *base, Slice *slice, CopyHandler handle, void *context, Stop *stop,
                       GError **error)
{
    BigQuerySource *source = (BigQuerySource *)base;
    bool is_first = g_str_equal(slice->query, source->statements.sqls[0]);
    g_autoptr(Query) query = is_first ? atomic_exchange(&source->first, NULL) : NULL;
    if (query == NULL)
        query =
            query_run(source->google, source->project, source->location, slice->query, stop, error);
    return query != NULL && check_columns(source, query, error) &&
           bigquery_read(query, handle, context, stop, error);
}

static void free_source(Source *base)
{
    BigQuerySource *source = (BigQuerySource *)base;
    query_free(source->first);
    columns_free(source->columns);
    g_free(source);
}

Source *bigquery_source_open(Google *google, const char *project, const char *location,
                             char *const *sqls, Stop *stop, GError **error)
{
    Query *first = query_run(google, project, location, sqls[0], stop, error);
    if (first == NULL)
        return NULL;
    Columns *columns = bigquery_columns(first);
    BigQuerySource *source = g_new(BigQuerySource, 1);
    Source base = {columns, QUERIES_AT_ONCE, .next = statements_next, .read = read_slice,
                   .free = free_source};
    *source = (BigQuerySource){{base, .sqls = sqls}, google, project, location, columns, first};
    return &source->statements.base;
}
