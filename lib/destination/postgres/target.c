#include "destination/postgres/target.h"

#include "base/spool.h"

static const char FIND_TABLE[] =
    "SELECT c.oid::text, nspname::text, relname::text,"
    " ('ak_' || relname || '_4_uniq')::name::text"
    " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
    " WHERE nspname IN ($1::text, lower($1)) AND relname IN ($2::text, lower($2))"
    " AND relkind IN ('r', 'p', 'f', 'v') ORDER BY nspname <> $1, relname <> $2 LIMIT 1";

/* For each name in the JSON array $2: its column, if any, and the type under its domains. */
static const char FIND_COLUMNS[] =
    "SELECT attname::text, (WITH RECURSIVE chain (id, depth) AS (SELECT atttypid, 0 UNION ALL"
    "   SELECT typbasetype, depth + 1 FROM chain JOIN pg_type ON oid = id AND typtype = 'd')"
    "  SELECT id::int8 FROM chain ORDER BY depth DESC LIMIT 1)"
    " FROM json_array_elements_text($2) WITH ORDINALITY given (name, place) LEFT JOIN LATERAL"
    " (SELECT * FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped"
    "  AND attname IN (name, lower(name), btrim(name, '\"')) ORDER BY attname <> name LIMIT 1) a"
    " ON true ORDER BY place";

static PGresult *find_columns(const TargetTable *table, const char *field, char **names,
                              GError **error)
{
    g_autoptr(cJSON) array = json_from_strings((const char *const *)names, g_strv_length(names));
    g_autofree char *list = json_print(array);
    g_autoptr(PGresult) found = pg_query(table->pg, SQL(FIND_COLUMNS, table->oid, list), error);
    for (int i = 0; i < PQntuples(found); i++) {
        if (pg_text(found, i, 0) == NULL)
            return error_null(error, ERROR_FAILED,
                              "%s has %s, which is not a column of the target's %s", field,
                              names[i], table->name);
    }
    return g_steal_pointer(&found);
}

static bool choose_columns(TargetTable *table, char **cols, GError **error)
{
    g_autoptr(PGresult) found = find_columns(table, "cols", cols, error);
    size_t count = (size_t)PQntuples(found);
    table->columns = g_new0(char *, count + 1);
    table->types = g_new(TypeId, count);
    table->in_key = g_new0(bool, count);
    for (int i = 0; i < PQntuples(found); i++) {
        table->columns[i] = g_strdup(pg_text(found, i, 0));
        table->types[i] = (TypeId)pg_integer(found, i, 1, 0);
    }
    return found != NULL;
}

TargetTable *target_table_find(Pg *pg, TargetName name, GError **error)
{
    g_autoptr(PGresult) row = pg_query(pg, SQL(FIND_TABLE, name.schema, name.table), error);
    if (row != NULL && PQntuples(row) == 0)
        error_set(error, ERROR_FAILED, "the target has no table %s.%s; create it first",
                  name.schema, name.table);
    if (PQntuples(row) == 0)
        return NULL;
    const char *schema = pg_text(row, 0, 1), *relation = pg_text(row, 0, 2);
    g_autofree char *quoted_schema = pg_quote_name(schema);
    g_autofree char *quoted_relation = pg_quote_name(relation);
    g_autoptr(TargetTable) table = g_new(TargetTable, 1);
    *table = (TargetTable){.pg = pg,
                           .oid = g_strdup(pg_text(row, 0, 0)),
                           .name = g_strjoin(".", schema, relation, NULL),
                           .quoted_name = g_strjoin(".", quoted_schema, quoted_relation, NULL),
                           .key_name = g_strdup(pg_text(row, 0, 3))};
    if (name.columns != NULL && !choose_columns(table, name.columns, error))
        return NULL;
    return g_steal_pointer(&table);
}

void target_table_free(TargetTable *table)
{
    if (table == NULL)
        return;
    g_free(table->oid);
    g_free(table->name);
    g_free(table->quoted_name);
    g_free(table->key_name);
    g_strfreev(table->columns);
    g_free(table->types);
    g_free(table->in_key);
    g_free(table);
}

static const char FIND_KEY[] =
    "SELECT conname::text, condeferrable, to_jsonb(i) @> '{\"indnullsnotdistinct\": true}',"
    " (SELECT json_agg(attname) FROM pg_attribute WHERE attrelid = $1 AND attnum = ANY (conkey))"
    " FROM pg_constraint JOIN pg_index i ON indexrelid = conindid WHERE conrelid = $1"
    " AND contype IN ('u', 'p') AND conname IN ($2::text, lower($2)) ORDER BY conname <> $2";

bool target_table_check_key(TargetTable *table, char **pkcols, GError **error)
{
    g_autoptr(PGresult) wanted = find_columns(table, "pkcols", pkcols, error);
    if (wanted == NULL)
        return false;
    g_autoptr(PGresult) key =
        pg_query(table->pg, SQL(FIND_KEY, table->oid, table->key_name), error);
    if (key == NULL)
        return false;
    g_autofree char *given = g_strjoinv(", ", pkcols);
    if (PQntuples(key) == 0 || pg_flag(key, 0, 1))
        return error_set(error, ERROR_FAILED,
                         "the target's %s needs the constraint %s, not deferrable: ALTER TABLE %s "
                         "ADD CONSTRAINT %s UNIQUE (%s)",
                         table->name, table->key_name, table->quoted_name, table->key_name, given);
    g_auto(GStrv) names = pg_strings(key, 0, 3);
    bool same = (int)g_strv_length(names) == PQntuples(wanted);
    for (int i = 0; i < PQntuples(wanted); i++)
        same &= g_strv_contains((const char *const *)names, pg_text(wanted, i, 0));
    for (size_t i = 0; table->columns[i] != NULL; i++)
        table->in_key[i] = g_strv_contains((const char *const *)names, table->columns[i]);
    table->key_takes_null = pg_flag(key, 0, 2);
    g_free(table->key_name);
    table->key_name = g_strdup(pg_text(key, 0, 0));
    if (same)
        return true;
    g_autofree char *expected = g_strjoinv(", ", names);
    return error_set(error, ERROR_FAILED,
                     "pkcols must be the columns of the constraint %s, which are %s; got %s",
                     table->key_name, expected, given);
}

char *target_table_list(const TargetTable *table, ColumnChoice choice, const char *pattern,
                        const char *separator)
{
    GString *list = g_string_new(NULL);
    g_auto(GStrv) around = g_strsplit(pattern, "@", -1);
    for (size_t i = 0; table->columns[i] != NULL; i++) {
        if (choice != COLUMNS_ALL && table->in_key[i] != (choice == COLUMNS_OF_KEY))
            continue;
        g_autofree char *name = pg_quote_name(table->columns[i]);
        g_autofree char *item = g_strjoinv(name, around);
        g_string_append_printf(list, "%s%s", list->len > 0 ? separator : "", item);
    }
    return g_string_free(list, false);
}

bool target_copy_start(const TargetTable *table, const char *relation, bool binary, GError **error)
{
    g_autoptr(GString) copy = g_string_new(NULL);
    g_string_printf(copy, "COPY %s", relation);
    if (table->columns != NULL) {
        g_autofree char *columns = target_table_list(table, COLUMNS_ALL, "@", ", ");
        g_string_append_printf(copy, " (%s)", columns);
    }
    g_string_append_printf(copy, " FROM STDIN (FORMAT %s)", binary ? "binary" : "text");
    return pg_copy_start(table->pg, copy->str, error);
}

bool target_begin(Pg *pg, GError **error)
{
    return pg_execute(
        pg,
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = '6h';"
        "SET LOCAL lock_timeout = '10min'; SET LOCAL jit = off;" END_IF_ABANDONED MAKE_DURABLE,
        error);
}

bool target_commit(Pg *pg, Stop *stop, GError **error)
{
    if (!stop_check(stop, error))
        return false;
    return pg_commit(pg, error);
}

static bool copy_file(Pg *pg, FILE *file, Stop *stop, GError **error)
{
    enum { BLOCK = 256 << 10 };
    g_autofree char *block = g_malloc(BLOCK);
    if (fseek(file, 0, SEEK_SET) != 0)
        return scratch_failed(error);
    for (size_t size; (size = fread(block, 1, BLOCK, file)) > 0;) {
        if (!stop_check(stop, error) || !pg_copy_put(pg, (Bytes){block, size}, error))
            return false;
    }
    return feof(file) ? true : scratch_failed(error);
}

bool target_check_width(const TargetTable *table, size_t columns, size_t width, GError **error)
{
    if (columns == width)
        return true;
    return error_set(
        error, ERROR_FAILED,
        "the export has %zu columns, and the import fills %zu of %s; name them in cols", columns,
        width, table->name);
}

bool target_import(const TargetTable *table, FILE *file, size_t columns, bool replace, Stop *stop,
                   GError **error)
{
    Pg *pg = table->pg;
    g_autofree char *empty = g_strdup_printf("DELETE FROM %s WHERE true", table->quoted_name);
    if (replace && !pg_execute(pg, empty, error))
        return false;
    if (!target_copy_start(table, table->quoted_name, false, error))
        return false;
    if (!target_check_width(table, columns, pg_copy_width(pg), error))
        return false;
    if (!copy_file(pg, file, stop, error))
        return false;
    return pg_copy_end(pg, error);
}
