#include "source/shape.h"

#include "format/row.h"

/* Postgres describes a domain as its base type. It also keeps its locks until the transaction ends,
 * so the types can't change before a COPY that follows. */
PGresult *shape_describe(Pg *pg, const char *query, GError **error)
{
    g_autofree char *sql = g_strdup_printf("SELECT * FROM (%s\n) q LIMIT 0", query);
    return pg_query(pg, SQL(sql, NULL), error);
}

static char *signature_of(const PGresult *description)
{
    GString *signature = g_string_new(NULL);
    for (int i = 0; i < PQnfields(description); i++)
        g_string_append_printf(signature, "%u,", PQftype(description, i));
    return g_string_free(signature, false);
}

/* For an array that is not declared with several dimensions: its element, under any domains. */
static const char ELEMENT_TYPE[] =
    "WITH RECURSIVE element (id, modifier, depth) AS ("
    "  SELECT typelem, $2::int, 0 FROM pg_type"
    "  WHERE oid = $1 AND typinput = 'array_in'::regproc AND typdelim = ',' AND NOT EXISTS"
    "   (SELECT FROM pg_attribute WHERE attrelid = $3 AND attnum = $4 AND attndims > 1)"
    " UNION ALL SELECT typbasetype, greatest(typtypmod, modifier), depth + 1"
    "  FROM element JOIN pg_type ON oid = id AND typtype = 'd')"
    "SELECT id::int8, modifier FROM element ORDER BY depth DESC LIMIT 1";

static bool read_column(Pg *pg, const PGresult *description, int index, Column *column,
                        GError **error)
{
    *column = (Column){.name = g_strdup(PQfname(description, index)),
                       .type = column_type(PQftype(description, index)),
                       .modifier = PQfmod(description, index)};
    if (column->type != NULL)
        return true;
    g_autoptr(PGresult) element =
        pg_query(pg,
                 SQL(ELEMENT_TYPE, digits(PQftype(description, index)).text,
                     digits(column->modifier).text, digits(PQftable(description, index)).text,
                     digits(PQftablecol(description, index)).text),
                 error);
    column->repeated = PQntuples(element) > 0;
    if (column->repeated) {
        column->type = column_type((TypeId)pg_integer(element, 0, 0, 0));
        column->modifier = (int)pg_integer(element, 0, 1, -1);
    }
    if (column->type == NULL)
        column->type = &OTHER_TYPE;
    return element != NULL;
}

/* A cast to text is not always a type's own text (inet gains /32), but concat() is. */
static void append_conversion(GString *list, const Column *column, size_t number)
{
    if (!column->type->read_as_text)
        g_string_append_printf(list, "c%zu", number);
    else if (column->repeated)
        g_string_append_printf(list, "c%zu::text::text[]", number);
    else if (column->type != &OTHER_TYPE)
        g_string_append_printf(list, "c%zu::text", number);
    else
        g_string_append_printf(list, "CASE num_nulls(c%zu) WHEN 0 THEN concat(c%zu) END", number,
                               number);
}

/* Columns go by position, since a query's own names may be missing or doubled. */
static void write_wrapper(Shape *shape)
{
    GString *start = g_string_new("COPY (SELECT "), *end = g_string_new("\n) q");
    for (size_t i = 0; i < shape->columns->count; i++) {
        append_conversion(g_string_append(start, i > 0 ? ", " : ""), &shape->columns->at[i], i);
        g_string_append_printf(end, "%sc%zu", i > 0 ? ", " : " (", i);
    }
    g_string_append(end, shape->columns->count > 0 ? ")" : "");
    shape->wrapper_start = g_string_free(g_string_append(start, " FROM ("), false);
    shape->wrapper_end = g_string_free(g_string_append(end, ") TO STDOUT (FORMAT binary)"), false);
}

Shape *shape_of(Pg *pg, const char *query, GError **error)
{
    g_autoptr(PGresult) description = shape_describe(pg, query, error);
    if (description == NULL)
        return NULL;
    g_autoptr(Shape) shape = g_new0(Shape, 1);
    shape->columns = columns_new((size_t)PQnfields(description));
    shape->columns->check_utf8 = g_str_equal(pg_setting(pg, "server_encoding"), "SQL_ASCII");
    shape->signature = signature_of(description);
    for (int i = 0; i < PQnfields(description); i++) {
        if (!read_column(pg, description, i, &shape->columns->at[i], error))
            return NULL;
    }
    write_wrapper(shape);
    return g_steal_pointer(&shape);
}

void shape_free(Shape *shape)
{
    if (shape == NULL)
        return;
    columns_free(shape->columns);
    g_free(shape->signature);
    g_free(shape->wrapper_start);
    g_free(shape->wrapper_end);
    g_free(shape);
}

typedef struct {
    CopyHandler handle;
    void *context;
    CopyTotals *totals;
    bool started;
} Unframer;

static bool unframe(void *context, Bytes message, GError **error)
{
    Unframer *unframer = context;
    if (!row_unframe(&message, !unframer->started, error))
        return false;
    unframer->started = true;
    if (message.size == 0)
        return true;
    unframer->totals->rows++;
    unframer->totals->bytes += message.size;
    return unframer->handle(unframer->context, message, error);
}

bool copy_tuples(Pg *pg, const char *copy, CopyHandler handle, void *context, CopyTotals *totals,
                 GError **error)
{
    return pg_copy_out(pg, copy, unframe, &(Unframer){handle, context, totals, false}, error);
}

bool shape_copy(Pg *pg, const Shape *shape, const char *query, CopyHandler handle, void *context,
                CopyTotals *totals, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(PGresult) description = shape_describe(pg, query, &cause);
    bool column_gone = g_str_equal(pg_sqlstate(pg), "42703");
    if (description == NULL && !column_gone)
        return error_pass(error, &cause);
    g_autofree char *signature = signature_of(description);
    if (!g_str_equal(signature, shape->signature))
        return error_set(error, ERROR_AGAIN,
                         "the source's columns changed while it was being read");
    /* Such a database stores any bytes. Its own check would fail without naming the row. */
    if (shape->columns->check_utf8 &&
        !pg_execute(pg, "SET LOCAL client_encoding = SQL_ASCII", error))
        return false;
    g_autofree char *copy = g_strconcat(shape->wrapper_start, query, shape->wrapper_end, NULL);
    return copy_tuples(pg, copy, handle, context, totals, error);
}
