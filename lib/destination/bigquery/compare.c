#include "destination/bigquery/compare.h"

#include "google/rows.h"

/* The parts that the statements share, quoted. */
typedef struct {
    char *table, *key, *time;
    char *day; /* of a row */
    const ColumnType *time_type;
} Names;

static Names names_of(const BigQueryTable *table, const Columns *columns)
{
    const Column *time = &columns->at[columns->time];
    Names names = {bigquery_quote_table(&table->options.name),
                   bigquery_quote_name(columns->at[columns->key[0]].name),
                   bigquery_quote_name(time->name), .time_type = time->type};
    names.day = g_strdup_printf(time->type->id == TYPE_DATE ? "%s" : "DATE(%s)", names.time);
    return names;
}

static void names_clear(Names *names)
{
    g_free(names->table);
    g_free(names->key);
    g_free(names->time);
    g_free(names->day);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Names, names_clear)

/* A comparison of the time column, as `prefix` qualifies it, in a form that prunes partitions. */
static void append_bound(GString *sql, const Names *names, const char *prefix, const char *sign,
                         Instant bound)
{
    TypeId type = names->time_type->id;
    int length = type == TYPE_DATE ? 10 : 26;
    g_string_append_printf(sql, "%s%s %s %s '%.*s%s'", prefix, names->time, sign,
                           names->time_type->bigquery, length, instant_text(bound).text,
                           type == TYPE_TIMESTAMPTZ ? "Z" : "");
}

static char *condition_for(const Names *names, const char *prefix, const TimeRange *ranges,
                           size_t count)
{
    GString *sql = g_string_new("(");
    for (size_t i = 0; i < count; i++) {
        g_string_append(sql, i > 0 ? " OR " : "");
        append_bound(sql, names, prefix, ranges[i].after < FIRST_INSTANT ? ">=" : ">",
                     MAX(ranges[i].after, FIRST_INSTANT));
        append_bound(g_string_append(sql, " AND "), names, prefix, "<=", ranges[i].through);
    }
    return g_string_free(g_string_append_c(sql, ')'), false);
}

static Query *ask(const BigQueryTable *table, const char *sql, GError **error)
{
    Task *task = table->base.task;
    g_autoptr(Query) query =
        query_run(table->clients.google, table->options.name.project,
                  json_text(table->resource, "location"), sql, task->stop, error);
    int64_t billed = 0;
    if (query == NULL || !query_bytes_billed(query, &billed, task->stop, error))
        return NULL;
    task->bytes_billed += billed;
    return g_steal_pointer(&query);
}

static bool take_day(void *days, Row *row, GError **error)
{
    enum { WIDTH = 4 };
    DayChecksum day;
    Bytes fields[WIDTH];
    char texts[WIDTH][sizeof day.sum];
    if (!row_split(FORM_VALUES, row->raw, fields, WIDTH, error))
        return false;
    for (int i = 0; i < WIDTH; i++)
        g_snprintf(texts[i], sizeof texts[i], "%.*s", (int)fields[i].size,
                   fields[i].size > 0 ? fields[i].data : "");
    if (!instant_parse("a day from BigQuery", texts[0], &day.day, error))
        return false;
    day.rows = g_ascii_strtoll(texts[1], NULL, 10);
    day.keys = g_ascii_strtoll(texts[2], NULL, 10);
    g_strlcpy(day.sum, texts[3], sizeof day.sum);
    g_array_append_val(days, day);
    return true;
}

static GArray *checksum_days(Destination *base, const Columns *columns, TimeRange range,
                             GError **error)
{
    BigQueryTable *table = (BigQueryTable *)base;
    /* The two sides spell other types differently, and every row would look missing. */
    const Column *key = &columns->at[columns->key[0]];
    if (!g_str_equal(key->type->bigquery, "STRING") && !g_str_equal(key->type->bigquery, "INT64"))
        return error_null(error, ERROR_INVALID,
                          "verify needs a key that is a uuid, an integer or text; %s is %s",
                          key->name, key->type->postgres);
    if (!base->seen && !bigquery_table_read(table, error))
        return NULL;
    g_autoptr(GArray) days = g_array_new(false, false, sizeof(DayChecksum));
    if (table->resource == NULL)
        return g_steal_pointer(&days);

    g_auto(Names) names = names_of(table, columns);
    g_autofree char *condition = condition_for(&names, "", &range, 1);
    g_autofree char *sql = g_strdup_printf(
        "SELECT %s AS day, COUNT(*) AS row_count, COUNT(DISTINCT %s) AS key_count, SUM(CAST(CAST("
        "CONCAT('0x', SUBSTR(TO_HEX(MD5(CAST(%s AS STRING))), 1, 15)) AS INT64) AS NUMERIC))"
        " AS checksum FROM %s WHERE %s GROUP BY 1 ORDER BY 1",
        names.day, names.key, names.key, names.table, condition);
    g_autoptr(Query) query = ask(table, sql, error);
    if (query == NULL || !bigquery_read(query, take_day, days, base->task->stop, error))
        return NULL;
    return g_steal_pointer(&days);
}

static bool take_key(void *keys, Row *row, GError **error)
{
    Bytes key;
    if (!row_split(FORM_VALUES, row->raw, &key, 1, error))
        return false;
    if (key.data == NULL)
        return true;
    return digest_set_add(keys, digest_of(key, ANY_TIME), error);
}

static DigestSet *list_keys(Destination *base, const Columns *columns, const GArray *ranges,
                            GError **error)
{
    const BigQueryTable *table = (const BigQueryTable *)base;
    g_auto(Names) names = names_of(table, columns);
    g_autofree char *condition =
        condition_for(&names, "", &g_array_index(ranges, TimeRange, 0), ranges->len);
    g_autofree char *sql = g_strdup_printf("SELECT CAST(%s AS STRING) AS row_key FROM %s WHERE %s",
                                           names.key, names.table, condition);
    g_autoptr(Query) query = ask(table, sql, error);
    if (query == NULL)
        return NULL;
    g_autoptr(DigestSet) keys = digest_set_new((size_t)query_total_rows(query), error);
    if (keys == NULL || !bigquery_read(query, take_key, keys, base->task->stop, error))
        return NULL;
    return g_steal_pointer(&keys);
}

static char *write_deduplication(Destination *base, const Columns *columns, const GArray *ranges)
{
    const BigQueryTable *table = (const BigQueryTable *)base;
    g_auto(Names) names = names_of(table, columns);
    const TimeRange *first = &g_array_index(ranges, TimeRange, 0);
    g_autofree char *kept = condition_for(&names, "", first, ranges->len);
    g_autofree char *stored = condition_for(&names, "stored.", first, ranges->len);
    /* By name, since a table that is partitioned by time of arrival refuses INSERT ROW. */
    g_autoptr(GString) list = g_string_new(NULL);
    for (const cJSON *field = cJSON_GetArrayItem(bigquery_fields(table->resource), 0);
         field != NULL; field = field->next) {
        g_autofree char *name = bigquery_quote_name(json_text(field, "name"));
        g_string_append_printf(list, "%s%s", list->len > 0 ? ", " : "", name);
    }
    return g_strdup_printf(
        "MERGE %s AS stored\n"
        "USING (SELECT * FROM %s\n"
        "  WHERE %s\n"
        "  QUALIFY %s IS NULL OR ROW_NUMBER() OVER (PARTITION BY %s, %s) = 1) AS kept\n"
        "ON FALSE\n"
        "WHEN NOT MATCHED BY SOURCE AND %s THEN DELETE\n"
        "WHEN NOT MATCHED THEN INSERT (%s)\n"
        "  VALUES (%s)",
        names.table, names.table, kept, names.key, names.key, names.day, stored, list->str,
        list->str);
}

const Comparer BIGQUERY_COMPARER = {checksum_days, list_keys, write_deduplication};
