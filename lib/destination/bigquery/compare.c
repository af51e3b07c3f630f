#include "destination/bigquery/compare.h"

#include "google/jobs.h"
#include "google/rows.h"

/* The parts that the statements share, quoted. */
typedef struct {
    char *table, *key, *time;
    char *day;             /* of a row */
    const char *time_type; /* as the table has it */
} Names;

static Names names_of(const BigQueryTable *table, const Columns *columns)
{
    const Column *time = &columns->at[columns->time];
    Names names = {bigquery_quote_table(&table->options.name),
                   bigquery_quote_name(columns->at[columns->key[0]].name),
                   bigquery_quote_name(time->name), .time_type = time->type->bigquery};
    const cJSON *field = bigquery_find_field(table->resource, time->name);
    if (field != NULL)
        names.time_type = bigquery_field_type(field);
    names.day =
        g_strdup_printf(g_str_equal(names.time_type, "DATE") ? "%s" : "DATE(%s)", names.time);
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
    const char *type = names->time_type;
    g_string_append_printf(sql, "%s%s %s %s '%.*s%s'", prefix, names->time, sign, type,
                           g_str_equal(type, "DATE") ? 10 : 26,
                           instant_text(CLAMP(bound, FIRST_INSTANT, LAST_INSTANT)).text,
                           g_str_equal(type, "TIMESTAMP") ? "Z" : "");
}

static char *condition_for(const Names *names, const char *prefix, const TimeRange *ranges,
                           size_t count)
{
    GString *sql = g_string_new("(");
    for (size_t i = 0; i < count; i++) {
        g_string_append(sql, i > 0 ? " OR " : "");
        append_bound(sql, names, prefix, ranges[i].after < FIRST_INSTANT ? ">=" : ">",
                     ranges[i].after);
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

/* Whether the table has the column, in one of the types. */
static bool has_column(const BigQueryTable *table, const Column *column, const char *const *types)
{
    const cJSON *field = bigquery_find_field(table->resource, column->name);
    return field != NULL && g_strv_contains(types, bigquery_field_type(field));
}

static bool has_key_and_time(const BigQueryTable *table, const Columns *columns)
{
    /* The two sides spell a key of another type differently, and every row would look missing. */
    static const char *const KEYS[] = {"STRING", "INT64", "DATE", "BOOL", NULL};
    static const char *const TIMES[] = {"TIMESTAMP", "DATETIME", "DATE", NULL};
    for (size_t i = 0; i < columns->key_count; i++) {
        const Column *key = &columns->at[columns->key[i]];
        bool whole_number = g_str_equal(key->type->bigquery, "INT64") &&
                            has_column(table, key, (const char *[]){"NUMERIC", "BIGNUMERIC", NULL});
        if (!whole_number && !has_column(table, key, KEYS))
            return false;
    }
    if (columns->time < 0 || !has_column(table, &columns->at[columns->time], TIMES))
        return false;
    /* Our only condition is on the time. */
    const char *partitioned_by = json_text(json_get(table->resource, "timePartitioning"), "field");
    return !json_flag(table->resource, "requirePartitionFilter") ||
           (partitioned_by != NULL &&
            g_ascii_strcasecmp(partitioned_by, columns->at[columns->time].name) == 0);
}

static int64_t number_in(Bytes field)
{
    char text[24] = "";
    if (field.size > 0)
        memcpy(text, field.data, MIN(field.size, sizeof text - 1));
    return g_ascii_strtoll(text, NULL, 10);
}

static bool take_count(void *count, Row *row, GError **error)
{
    Bytes field;
    if (!row_split(FORM_VALUES, row->raw, &field, 1, error))
        return false;
    *(int64_t *)count = number_in(field);
    return true;
}

static char *write_listing(const BigQueryTable *table, const Columns *columns, const GArray *ranges)
{
    g_auto(Names) names = names_of(table, columns);
    GString *sql = g_string_new("SELECT ");
    for (size_t i = 0; i < columns->key_count; i++) {
        g_autofree char *key = bigquery_quote_name(columns->at[columns->key[i]].name);
        g_string_append_printf(sql, "CAST(%s AS STRING) AS key_%zu, ", key, i);
    }
    bool zoned = g_str_equal(names.time_type, "TIMESTAMP");
    g_string_append_printf(sql, zoned ? "UNIX_MICROS(%s)" : "UNIX_MICROS(TIMESTAMP(%s))",
                           names.time);
    g_autofree char *condition =
        condition_for(&names, "", &g_array_index(ranges, TimeRange, 0), ranges->len);
    g_string_append_printf(sql, " AS row_time FROM %s WHERE %s", names.table, condition);
    return g_string_free(sql, false);
}

/* A row access policy hides rows from a query without a word, but not from numRows. A bare count is
 * free. The condition is for a table that demands one on its partitions. */
static bool try_counting(BigQueryTable *table, const Columns *columns, GError **error)
{
    g_auto(Names) names = names_of(table, columns);
    g_autofree char *all = condition_for(&names, "", &(TimeRange){INSTANT_MIN, INSTANT_MAX}, 1);
    bool needs_filter = json_flag(table->resource, "requirePartitionFilter");
    g_autofree char *sql = g_strdup_printf("SELECT COUNT(*) AS row_count FROM %s%s%s", names.table,
                                           needs_filter ? " WHERE " : "", needs_filter ? all : "");
    g_autoptr(GError) cause = NULL;
    g_autoptr(Query) query = ask(table, sql, &cause);
    int64_t rows = -1;
    if (query == NULL && !error_is(cause, ERROR_DENIED))
        return error_pass(error, &cause);
    if (query != NULL && !bigquery_read(query, take_count, &rows, table->base.task->stop, error))
        return false;
    table->access = rows >= table->base.rows ? ROWS_READABLE : ROWS_HIDDEN;
    return true;
}

/* A policy tag can close a single column, which a dry run shows. */
static bool try_reading(BigQueryTable *table, const Columns *columns, GError **error)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(TimeRange));
    ranges_add(ranges, (TimeRange){INSTANT_MIN, INSTANT_MAX});
    g_autofree char *sql = write_listing(table, columns, ranges);
    g_autoptr(GError) cause = NULL;
    g_autoptr(cJSON) fields =
        query_try(table->clients.google, table->options.name.project,
                  json_text(table->resource, "location"), sql, table->base.task->stop, &cause);
    if (error_is(cause, ERROR_DENIED)) {
        table->access = ROWS_HIDDEN;
        return true;
    }
    if (fields == NULL)
        return error_pass(error, &cause);
    if (table->base.task->checking)
        return true;
    /* A failover may have lost our record of a job whose rows the table does not show yet. */
    if (bigquery_table_goes_via(table, THROUGH_GOOGLE) &&
        !load_jobs_await_all(table->clients.google, &table->options.name, table->base.task->stop,
                             error))
        return false;
    return try_counting(table, columns, error);
}

static bool can_list(Destination *base, const Columns *columns, bool *listable, GError **error)
{
    BigQueryTable *table = (BigQueryTable *)base;
    if (table->resource != NULL && !has_key_and_time(table, columns))
        table->access = ROWS_HIDDEN;
    if (table->access == ROWS_NOT_TRIED && table->resource != NULL &&
        !try_reading(table, columns, error))
        return false;
    *listable = table->access != ROWS_HIDDEN;
    return true;
}

typedef struct {
    Holdings *holdings;
    size_t key_count;
    Bytes *fields; /* the key's, and then the time */
    GString *key;
} Listing;

static bool take_listed(void *context, Row *row, GError **error)
{
    Listing *listing = context;
    if (!row_split(FORM_VALUES, row->raw, listing->fields, listing->key_count + 1, error))
        return false;
    GString *key = g_string_truncate(listing->key, 0);
    for (size_t i = 0; i < listing->key_count; i++) {
        if (listing->fields[i].data == NULL) /* it is no row of ours */
            return true;
        size_t start = key->len;
        bytes_add(key, listing->fields[i]);
        if (i + 1 < listing->key_count)
            key_close_part(key, start);
    }
    Instant time = number_in(listing->fields[listing->key_count]) + UNIX_EPOCH;
    return holdings_add(listing->holdings, bytes_in(key), time, error);
}

/* After a failover, a sequence gives out numbers again that the lost rows had. A uuid never does.
 */
static Match match_for(const BigQueryTable *table, const Columns *columns, bool at_any_time)
{
    if (table->options.versioned)
        return MATCH_VERSION;
    bool is_uuid = columns->at[columns->key[0]].type->id == TYPE_UUID;
    return at_any_time || is_uuid ? MATCH_KEY : MATCH_SECOND;
}

static Holdings *list_rows(Destination *base, const Columns *columns, const GArray *ranges,
                           bool at_any_time, GError **error)
{
    const BigQueryTable *table = (const BigQueryTable *)base;
    Match match = match_for(table, columns, at_any_time);
    if (table->resource == NULL || ranges->len == 0)
        return holdings_new(0, match, error);
    g_autofree char *sql = write_listing(table, columns, ranges);
    g_autoptr(Query) query = ask(table, sql, error);
    if (query == NULL)
        return NULL;
    g_autoptr(Holdings) holdings = holdings_new((size_t)query_total_rows(query), match, error);
    g_autofree Bytes *fields = g_new(Bytes, columns->key_count + 1);
    g_autoptr(GString) key = g_string_new(NULL);
    Listing listing = {holdings, columns->key_count, fields, key};
    if (holdings == NULL || !bigquery_read(query, take_listed, &listing, base->task->stop, error))
        return NULL;
    return g_steal_pointer(&holdings);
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

const Comparer BIGQUERY_COMPARER = {can_list, checksum_days, list_rows, write_deduplication};
