#include "source/table.h"

#include "store/store.h"

const EchoSource ECHO_SOURCES[] = {
    {"web_analytics_events", "received_at"},
    {"mobile_analytics_events", "received_at"},
    {"automation_audit", "occurred_at"},
    {"integration_failures", "occurred_at"},
    {0},
};

const EchoSource *echo_source(const char *name)
{
    for (const EchoSource *source = ECHO_SOURCES; source->name != NULL; source++) {
        if (g_ascii_strcasecmp(source->name, name) == 0)
            return source;
    }
    return NULL;
}

/* Parallel workers would put more load on the database than the operator allowed. */
#define SETTINGS                                                                                  \
    "SET LOCAL TimeZone = UTC; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = " \
    "0;"

bool table_begin(Pool *pool, bool by_index, Stop *stop, PooledConnection *connection,
                 GError **error)
{
    return reading_begin(pool,
                         by_index ? SETTINGS "SET LOCAL enable_seqscan = off;"
                                             "SET LOCAL enable_sort = off"
                                  : SETTINGS,
                         stop, connection, error);
}

/* A listed name means the column that is spelt so, or else the one that differs only in case. */
static const char *column_named(const Table *table, const char *name)
{
    const char *found = NULL;
    size_t alike = 0;
    for (char **column = table->all_columns; *column != NULL; column++) {
        if (g_str_equal(*column, name))
            return *column;
        if (g_ascii_strcasecmp(*column, name) == 0) {
            found = *column;
            alike++;
        }
    }
    return alike == 1 ? found : NULL;
}

static bool lists(const Table *table, char **list, const char *column)
{
    for (; list != NULL && *list != NULL; list++) {
        if (g_ascii_strcasecmp(*list, column) == 0 &&
            g_strcmp0(column_named(table, *list), column) == 0)
            return true;
    }
    return false;
}

/* A listed column that has gone may have been renamed, and would then leave in the clear. */
static bool check_list(const Table *table, const char *field, char **list, GError **error)
{
    for (; list != NULL && *list != NULL; list++) {
        if (column_named(table, *list) == NULL)
            return error_set(error, ERROR_INVALID,
                             "%s names %s, which is not a column of %s; correct the list, with "
                             "echo-cli export update --%s if the export exists",
                             field, *list, table->name, field);
    }
    return true;
}

static char *write_select(const Table *table, const Selection *selection)
{
    GString *select = g_string_new("SELECT ");
    const char *separator = "";
    for (char **name = table->all_columns; *name != NULL; name++) {
        bool key = g_str_equal(*name, "id") || g_str_equal(*name, table->time_name);
        bool wanted = selection->columns == NULL || lists(table, selection->columns, *name);
        if (!key && (!wanted || lists(table, selection->exclude, *name)))
            continue;
        g_autofree char *quoted = pg_quote_name(*name);
        g_string_append_printf(select, "%s%s%s", separator, quoted,
                               lists(table, selection->hash, *name) ? "::text" : "");
        separator = ", ";
    }
    g_string_append_printf(select, " FROM %s", table->name);
    return g_string_free(select, false);
}

static bool find_keys(Table *table, GError **error)
{
    const Columns *columns = table->shape->columns;
    ptrdiff_t id = columns_find(columns, "id"), time = columns_find(columns, table->time_name);
    if (id < 0 || columns->at[id].repeated)
        return error_set(error, ERROR_FAILED, "%s needs a column id: a uuid, an integer or text",
                         table->name);
    if (time < 0 || !column_is_time(&columns->at[time]))
        return error_set(error, ERROR_FAILED,
                         "%s needs a column %s: a timestamptz, a timestamp or a date", table->name,
                         table->time_name);
    table->id_index = (size_t)id;
    table->time_index = (size_t)time;
    return true;
}

/* Gives ERROR_FAILED, and the cure where the role is the cause. */
static bool unreadable(const Table *table, const Pg *pg, GError **cause, GError **error)
{
    if (!g_str_equal(pg_sqlstate(pg), "42501"))
        return error_pass(error, cause);
    return error_set(
        error, ERROR_FAILED,
        "cannot read every row of %s: %s. The role needs SELECT on it, and where it has "
        "row-level security also BYPASSRLS or to be its owner",
        table->name, (*cause)->message);
}

static bool read_slice(Source *base, Slice *slice, CopyHandler handle, void *context, Stop *stop,
                       GError **error)
{
    Table *table = (Table *)base;
    g_auto(PooledConnection) connection = {0};
    CopyTotals totals = {0};
    bool read =
        table_begin(table->pool, false, stop, &connection, error) &&
        shape_copy(connection.pg, table->shape, slice->query, handle, context, &totals, error);
    table->bytes_read += totals.bytes;
    table->rows_read += totals.rows;
    return read;
}

static bool identify(Source *base, Row *row, GString *id, GError **error)
{
    const Table *table = (const Table *)base;
    Bytes key = row->fields[table->id_index];
    row->time = column_instant(row->fields[table->time_index]); /* no slice selects a NULL */
    if (key.data == NULL)
        return error_set(error, ERROR_FAILED, "the row of %s at %s has a NULL id; give it one",
                         table->name, instant_text(row->time).text);
    column_append_plain(&base->columns->at[table->id_index], key, id);
    return true;
}

bool table_inspect(Table *table, PooledConnection *connection, const Export *export, GError **error)
{
    const EchoSource *source = echo_source(export->source);
    if (source == NULL)
        return error_set(error, ERROR_FAILED, "%s is not one of Echo's sources", export->source);
    *table =
        (Table){.pool = connection->pool, .name = source->name, .time_name = source->time_column};
    g_autoptr(PGresult) names =
        pg_query(connection->pg,
                 SQL("SELECT coalesce(json_agg(attname ORDER BY attnum), '[]') FROM pg_attribute"
                     " WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped",
                     table->name),
                 error);
    if (names == NULL)
        return false;
    g_autoptr(cJSON) list = store_json(names, 0, 0);
    table->all_columns = json_strings(list);
    const Selection *selection = &export->selection;
    if (!check_list(table, "columns", selection->columns, error) ||
        !check_list(table, "exclude", selection->exclude, error) ||
        !check_list(table, "hash", selection->hash, error))
        return false;

    g_autoptr(GError) cause = NULL;
    table->select = write_select(table, selection);
    table->shape = shape_of(connection->pg, table->select, &cause);
    if (table->shape == NULL)
        return unreadable(table, connection->pg, &cause, error);
    Columns *columns = table->shape->columns;
    for (size_t i = 0; i < columns->count; i++)
        columns->at[i].hashed = lists(table, selection->hash, columns->at[i].name);
    table->base = (Source){.columns = columns,
                           .readers = pool_size(connection->pool),
                           .lets_go = true,
                           .read = read_slice,
                           .identify = identify};
    return find_keys(table, error);
}

bool table_open(Table *table, Pool *pool, const Export *export, Stop *stop, GError **error)
{
    g_auto(PooledConnection) connection = {0};
    return table_begin(pool, false, stop, &connection, error) &&
           table_inspect(table, &connection, export, error);
}

void table_clear(Table *table)
{
    g_strfreev(table->all_columns);
    g_free(table->select);
    shape_free(table->shape);
}

const Column *table_time(const Table *table)
{
    return &table->shape->columns->at[table->time_index];
}

char *table_range(const Table *table, Instant after, Instant through)
{
    const char *type =
        table_time(table)->type->id == TYPE_TIMESTAMPTZ ? "timestamptz" : "timestamp";
    GString *range = g_string_new(NULL);
    if (after != INSTANT_MIN)
        g_string_printf(range, "%s > %s '%s' AND ", table->time_name, type,
                        instant_text(after).text);
    g_string_append_printf(range, "%s <= %s '%s'", table->time_name, type,
                           instant_text(through).text);
    return g_string_free(range, false);
}

Slice *table_slice(const Table *table, Instant after, Instant through)
{
    g_autofree char *range = table_range(table, after, through);
    Slice *slice = slice_new(g_strdup_printf("%s WHERE %s", table->select, range));
    slice->after = after;
    slice->through = through;
    return slice;
}
