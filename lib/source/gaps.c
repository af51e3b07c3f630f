#include "source/gaps.h"

typedef struct {
    Table table;
    cJSON *resource;
    Census census;
    guint next_day;
} Gaps;

static bool next_slice(Source *base, Slice **slice, Stop *stop, GError **error)
{
    Gaps *gaps = (Gaps *)base;
    while (gaps->next_day < gaps->census.days->len) {
        const Day *day = &g_array_index(gaps->census.days, Day, gaps->next_day++);
        if (day->source.rows > 0 && !day_agrees(day))
            return (*slice = census_slice(&gaps->census, day, stop, error)) != NULL;
    }
    return true;
}

static void free_gaps(Source *base)
{
    Gaps *gaps = (Gaps *)base;
    census_clear(&gaps->census);
    cJSON_Delete(gaps->resource);
    table_clear(&gaps->table);
    g_free(gaps);
}

Source *gaps_open(Pool *pool, Stream *stream, Google *google, const TableName *name,
                  cJSON *resource, GError **error)
{
    Run *run = stream->run;
    Gaps *gaps = g_new(Gaps, 1);
    *gaps = (Gaps){.resource = resource,
                   .census = {&gaps->table, google, *name, resource, .span = run->span}};
    Source *source = &gaps->table.base;
    if (!table_open(&gaps->table, pool, run->export, run->stop, error) ||
        !census_take(&gaps->census, run->stop, error)) {
        free_gaps(source);
        return NULL;
    }
    source->next = next_slice;
    source->free = free_gaps;
    return source;
}
