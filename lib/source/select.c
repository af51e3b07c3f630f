#include "source/select.h"

#include "source/statements.h"

bool select_begin(const Select *query, Stop *stop, PooledConnection *connection, GError **error)
{
    return reading_begin(query->pool, "SET LOCAL standard_conforming_strings = on", stop,
                         connection, error);
}

Select *select_describe(Pool *pool, const char *sql, Stop *stop, GError **error)
{
    g_autoptr(Select) query = g_new(Select, 1);
    *query = (Select){pool, FORM_TEXT, .stamp = NO_STAMP};
    g_auto(PooledConnection) connection = {0};
    g_autoptr(PGresult) description = select_begin(query, stop, &connection, error)
                                          ? shape_describe(connection.pg, sql, error)
                                          : NULL;
    if (description == NULL)
        return NULL;
    query->kept = query->count = (size_t)PQnfields(description);
    query->names = g_new0(char *, query->count + 1);
    query->casts = g_new0(char *, query->count);
    query->types = g_new(TypeId, query->count);
    for (int i = 0; i < PQnfields(description); i++) {
        query->names[i] = g_strdup(PQfname(description, i));
        query->types[i] = PQftype(description, i);
    }
    if (query->count == 0)
        error_set(error, ERROR_FAILED, "the SELECT has no column");
    return query->count > 0 ? g_steal_pointer(&query) : NULL;
}

void select_free(Select *query)
{
    if (query == NULL)
        return;
    for (size_t i = 0; i < query->count; i++)
        g_free(query->casts[i]);
    g_free(query->casts);
    g_strfreev(query->names);
    g_free(query->types);
    shape_free(query->shape);
    g_free(query);
}

bool select_set_stamp(Select *query, size_t column, const char *name, GError **error)
{
    const ColumnType *type = column_type(query->types[column]);
    if (type == NULL || !column_is_time(&(Column){.type = type}))
        return error_set(error, ERROR_FAILED,
                         "ts_col %s is column %zu of the SELECT, which must be a timestamptz, a "
                         "timestamp or a date",
                         name, column + 1);
    query->stamp = column;
    return true;
}

/* Only built-in types have one id in every database. The name has no length, so that the target
 * refuses a value that is too long, which a cast would cut short. */
static const char CAST_NAME[] =
    "SELECT format_type(t.oid, -1) FROM pg_type s, pg_type t, pg_cast"
    " WHERE s.oid = $1 AND t.oid = $2 AND t.oid < 10000 AND t.typname !~ '^_?(reg|name$|char$)'"
    " AND (castsource, casttarget) IN ((s.oid, t.oid), (s.typelem, t.typelem))";

bool select_convert(Select *query, const TypeId *types, Stop *stop, GError **error)
{
    g_auto(PooledConnection) connection = {0};
    bool alike = true;
    for (size_t i = 0; i < query->kept; i++) {
        alike &= column_type(types[i]) != NULL;
        if (query->types[i] == types[i])
            continue;
        if (connection.pg == NULL && !select_begin(query, stop, &connection, error))
            return false;
        g_autoptr(PGresult) cast =
            pg_query(connection.pg,
                     SQL(CAST_NAME, digits(query->types[i]).text, digits(types[i]).text), error);
        if (cast == NULL)
            return false;
        query->casts[i] = PQntuples(cast) > 0 ? g_strdup(pg_text(cast, 0, 0)) : NULL;
        alike &= query->casts[i] != NULL;
    }
    query->form = alike ? FORM_BINARY : FORM_TEXT;
    return true;
}

static void append_stamp(const Select *query, GString *select)
{
    const char *type = query->types[query->stamp] == TYPE_TIMESTAMPTZ ? "timestamptz" : "timestamp";
    if (query->form == FORM_TEXT)
        g_string_append_printf(select, "%s_send(c%zu::%s), ", type, query->stamp, type);
    else
        g_string_append_printf(select, "c%zu::%s, ", query->stamp, type);
}

/* Columns go by position, since a query's own names may be missing or doubled. */
static void append_from(const Select *query, const char *sql, GString *select)
{
    g_string_append_printf(select, " FROM (%s\n) q (c0", sql);
    for (size_t i = 1; i < query->count; i++)
        g_string_append_printf(select, ", c%zu", i);
    g_string_append_c(select, ')');
}

static char *select_rows(const Select *query, const char *sql)
{
    GString *select = g_string_new("SELECT ");
    if (query->stamp != NO_STAMP)
        append_stamp(query, select);
    for (size_t i = 0; i < query->kept; i++) {
        g_string_append_printf(select, "%sc%zu", i > 0 ? ", " : "", i);
        if (query->casts[i] != NULL)
            g_string_append_printf(select, "::%s", query->casts[i]);
    }
    append_from(query, sql, select);
    return g_string_free(select, false);
}

char *select_newest(const Select *query, const char *sql)
{
    GString *select = g_string_new(NULL);
    g_string_printf(select, "SELECT ROW(c%zu, count(*))", query->stamp);
    append_from(query, sql, select);
    g_string_append_printf(select, " GROUP BY c%zu ORDER BY 1 DESC LIMIT 1", query->stamp);
    return g_string_free(select, false);
}

bool select_open(Select *query, const char *sql, Stop *stop, GError **error)
{
    query->form = FORM_OPENED;
    g_autofree char *select = select_rows(query, sql);
    g_auto(PooledConnection) connection = {0};
    g_clear_pointer(&query->shape, shape_free);
    if (!select_begin(query, stop, &connection, error) ||
        (query->shape = shape_of(connection.pg, select, error)) == NULL)
        return false;
    Columns *all = query->shape->columns;
    query->opened = (Columns){all->at + (query->stamp != NO_STAMP), query->kept, all->check_utf8};
    for (size_t i = 0; i < query->kept; i++) {
        g_free(query->opened.at[i].name);
        query->opened.at[i].name = g_strdup(query->names[i]);
        if (columns_find(&query->opened, query->names[i]) < (ptrdiff_t)i)
            return error_set(error, ERROR_FAILED,
                             "the SELECT has two columns named %s; rename one with AS",
                             query->names[i]);
    }
    return true;
}

/* Tuples hold no types, so one that changed between two reads would be misread in silence. */
static bool check_types(const Select *query, Pg *pg, const char *sql, GError **error)
{
    g_autoptr(PGresult) description = shape_describe(pg, sql, error);
    bool same = PQnfields(description) == (int)query->count;
    for (int i = 0; same && i < PQnfields(description); i++)
        same = PQftype(description, i) == query->types[i];
    return same || (description != NULL &&
                    error_set(error, ERROR_FAILED, "the query's columns changed during the run"));
}

bool select_copy(const Select *query, Pg *pg, const char *sql, CopyHandler handle, void *context,
                 GError **error)
{
    g_autofree char *select = select_rows(query, sql);
    if (query->form == FORM_OPENED)
        return shape_copy(pg, query->shape, select, handle, context, &(CopyTotals){0}, error);
    bool binary = query->form == FORM_BINARY;
    g_autofree char *copy =
        g_strdup_printf("COPY (%s) TO STDOUT (FORMAT %s)", select, binary ? "binary" : "text");
    if (!check_types(query, pg, sql, error))
        return false;
    return binary ? copy_tuples(pg, copy, handle, context, &(CopyTotals){0}, error)
                  : pg_copy_out(pg, copy, handle, context, error);
}

typedef struct {
    Statements statements;
    const Select *query;
} SelectSource;

static bool read_slice(Source *base, Slice *slice, CopyHandler handle, void *context, Stop *stop,
                       GError **error)
{
    const Select *query = ((SelectSource *)base)->query;
    g_auto(PooledConnection) connection = {0};
    return select_begin(query, stop, &connection, error) &&
           select_copy(query, connection.pg, slice->query, handle, context, error);
}

static void free_source(Source *base)
{
    g_free(base);
}

Source *select_source_new(const Select *query, char *const *sqls)
{
    bool opened = query->form == FORM_OPENED;
    Source base = {.columns = opened ? &query->opened : NULL,
                   .readers = pool_size(query->pool),
                   .lets_go = opened,
                   .next = statements_next,
                   .read = read_slice,
                   .free = free_source};
    SelectSource *source = g_new(SelectSource, 1);
    *source = (SelectSource){{base, .sqls = sqls}, query};
    return &source->statements.base;
}
