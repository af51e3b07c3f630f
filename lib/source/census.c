#include "source/census.h"

#include "google/rows.h"
#include "google/tables.h"

static Day *day_at(Census *census, Instant start)
{
    guint at = census->days->len; /* both sides answer in order, so the place is near the end */
    while (at > 0 && g_array_index(census->days, Day, at - 1).start >= start)
        at--;
    if (at == census->days->len || g_array_index(census->days, Day, at).start != start)
        g_array_insert_vals(census->days, at, &(Day){.start = start}, 1);
    return &g_array_index(census->days, Day, at);
}

/* Both sides add up the first 60 bits of each id's MD5, which is the one hash that they share. */
static bool count_source(Census *census, Stop *stop, GError **error)
{
    const Table *table = census->table;
    g_autofree char *range = table_range(table, census->span->after, census->span->through);
    g_autofree char *sql = g_strdup_printf(
        "SELECT greatest(%s::date, '0001-01-01')::timestamp, count(*), count(DISTINCT id),"
        " sum(('x' || left(md5(convert_to(id::text, 'UTF8')), 15))::bit(60)::int8)::text"
        " FROM %s WHERE %s GROUP BY 1 ORDER BY 1",
        table->time_name, table->name, range);
    g_auto(PooledConnection) connection = {0};
    if (!table_begin(table->pool, false, stop, &connection, error))
        return false;
    g_autoptr(PGresult) days = pg_query(connection.pg, SQL(sql, NULL), error);
    for (int i = 0; i < PQntuples(days); i++) {
        Count *count = &day_at(census, pg_integer(days, i, 0, 0))->source;
        *count = (Count){pg_integer(days, i, 1, 0), pg_integer(days, i, 2, 0), ""};
        g_strlcpy(count->checksum, PQgetvalue(days, i, 3), sizeof count->checksum);
    }
    return days != NULL;
}

/* A comparison of the time column, as `prefix` qualifies it, in a form that prunes partitions. */
static void append_bound(GString *sql, const Census *census, const char *prefix, const char *sign,
                         Instant bound)
{
    TypeId type = table_time(census->table)->type->id;
    int length = type == TYPE_DATE ? 10 : 26;
    g_string_append_printf(sql, "%s%s %s %s '%.*s%s'", prefix, census->table->time_name, sign,
                           table_time(census->table)->type->bigquery, length,
                           instant_text(bound).text, type == TYPE_TIMESTAMPTZ ? "Z" : "");
}

static void append_range(GString *sql, const Census *census, const char *prefix, Instant after,
                         Instant through)
{
    append_bound(sql, census, prefix, after < FIRST_INSTANT ? ">=" : ">",
                 MAX(after, FIRST_INSTANT));
    append_bound(g_string_append(sql, " AND "), census, prefix, "<=", through);
}

/* An infinite time is sent as BigQuery's first, so everything up to that day counts as in it. */
static Instant day_after(const Census *census, const Day *day)
{
    return MAX(census->span->after, day->start > FIRST_INSTANT ? day->start - 1 : INSTANT_MIN);
}

static Instant day_through(const Census *census, const Day *day)
{
    return MIN(census->span->through, day->start + DAY - 1);
}

/* `days` is an array of Day, in order. Neighbours make one range. */
static void append_days(GString *sql, const Census *census, const char *prefix, const GArray *days)
{
    for (guint first = 0, last = 0; first < days->len; first = ++last) {
        const Day *all = &g_array_index(days, Day, 0);
        while (last + 1 < days->len && all[last + 1].start == all[last].start + DAY)
            last++;
        append_range(g_string_append(sql, first > 0 ? " OR " : "("), census, prefix,
                     day_after(census, &all[first]), day_through(census, &all[last]));
    }
    g_string_append_c(sql, ')');
}

/* No name that passed check_table_id() and its kin holds a backtick. */
static void append_table(GString *sql, const Census *census)
{
    g_string_append_printf(sql, "`%s.%s.%s`", census->name.project, census->name.dataset,
                           census->name.table);
}

static char *day_of_row(const Census *census)
{
    const char *time = census->table->time_name;
    return table_time(census->table)->type->id == TYPE_DATE ? g_strdup(time)
                                                            : g_strdup_printf("DATE(%s)", time);
}

/* Over `days`, or with NULL over the whole span. */
static Query *ask(const Census *census, const char *columns, const GArray *days, const char *ending,
                  Stop *stop, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "SELECT %s FROM ", columns);
    append_table(sql, census);
    g_string_append(sql, " WHERE ");
    if (days != NULL)
        append_days(sql, census, "", days);
    else
        append_range(sql, census, "", census->span->after, census->span->through);
    g_string_append(sql, ending);
    g_autoptr(Query) query =
        query_run(census->google, census->name.project, json_text(census->resource, "location"),
                  sql->str, stop, error);
    int64_t billed = 0;
    if (query == NULL || !query_bytes_billed(query, &billed, stop, error))
        return NULL;
    census->span->bytes_billed += billed;
    return g_steal_pointer(&query);
}

static bool note_warehouse_day(void *context, Bytes tuple, GError **error)
{
    enum { WIDTH = 4 };
    Bytes fields[WIDTH];
    char texts[WIDTH][sizeof((Count){0}).checksum];
    if (!row_split(tuple, fields, WIDTH, error))
        return false;
    for (int i = 0; i < WIDTH; i++)
        g_snprintf(texts[i], sizeof texts[i], "%.*s", (int)fields[i].size,
                   fields[i].size > 0 ? fields[i].data : "");
    Instant start;
    if (!instant_parse("a day from BigQuery", texts[0], &start, error))
        return false;
    Count *count = &day_at(context, start)->warehouse;
    *count = (Count){g_ascii_strtoll(texts[1], NULL, 10), g_ascii_strtoll(texts[2], NULL, 10), ""};
    g_strlcpy(count->checksum, texts[3], sizeof count->checksum);
    return true;
}

static bool count_warehouse(Census *census, Stop *stop, GError **error)
{
    g_autofree char *day = day_of_row(census);
    g_autofree char *columns = g_strdup_printf(
        "%s AS day, COUNT(*) AS row_count, COUNT(DISTINCT id) AS id_count, SUM(CAST(CAST(CONCAT('0x',"
        " SUBSTR(TO_HEX(MD5(CAST(id AS STRING))), 1, 15)) AS INT64) AS NUMERIC)) AS checksum",
        day);
    g_autoptr(Query) query = ask(census, columns, NULL, " GROUP BY 1 ORDER BY 1", stop, error);
    return query != NULL && bigquery_read(query, note_warehouse_day, census, stop, error);
}

bool census_take(Census *census, Stop *stop, GError **error)
{
    /* The two sides spell other types differently, and every row would look missing. */
    const ColumnType *id = census->table->base.columns->at[census->table->id_index].type;
    if (!g_str_equal(id->bigquery, "STRING") && !g_str_equal(id->bigquery, "INT64"))
        return error_set(error, ERROR_INVALID,
                         "verify needs an id that is a uuid, an integer or text; that of %s is %s",
                         census->table->name, id->postgres);
    census->days = g_array_new(false, false, sizeof(Day));
    return count_source(census, stop, error) &&
           (census->resource == NULL || count_warehouse(census, stop, error));
}

void census_clear(Census *census)
{
    g_clear_pointer(&census->days, g_array_unref);
    g_clear_pointer(&census->present, digest_set_free);
}

bool day_agrees(const Day *day)
{
    return day->source.rows == day->warehouse.rows && day->source.ids == day->warehouse.ids &&
           g_str_equal(day->source.checksum, day->warehouse.checksum);
}

static bool note_id(void *set, Bytes tuple, GError **error)
{
    Bytes id;
    return row_split(tuple, &id, 1, error) &&
           (id.data == NULL || digest_set_add(set, digest_of(id, ANY_TIME), error));
}

/* One set for all days that differ, so that a row whose time was corrected to another is found. */
static bool fetch_ids(Census *census, Stop *stop, GError **error)
{
    g_autoptr(GArray) days = g_array_new(false, false, sizeof(Day));
    for (guint i = 0; i < census->days->len; i++) {
        const Day *day = &g_array_index(census->days, Day, i);
        g_array_append_vals(days, day, day->warehouse.rows > 0 && !day_agrees(day));
    }
    g_autoptr(Query) ids = NULL;
    if (days->len > 0 &&
        (ids = ask(census, "CAST(id AS STRING) AS id", days, "", stop, error)) == NULL)
        return false;
    g_autoptr(DigestSet) present =
        digest_set_new(ids != NULL ? (size_t)query_total_rows(ids) : 0, error);
    if (present == NULL || (ids != NULL && !bigquery_read(ids, note_id, present, stop, error)))
        return false;
    census->present = g_steal_pointer(&present);
    return true;
}

Slice *census_slice(Census *census, const Day *day, Stop *stop, GError **error)
{
    if (census->present == NULL && !fetch_ids(census, stop, error))
        return NULL;
    Slice *slice = table_slice(census->table, day_after(census, day), day_through(census, day));
    slice->present = census->present;
    return slice;
}

char *census_remove_repeats(const Census *census, const GArray *days)
{
    g_autofree char *day = day_of_row(census);
    GString *sql = g_string_new("MERGE ");
    append_table(sql, census);
    append_table(g_string_append(sql, " AS stored\nUSING (SELECT * FROM "), census);
    append_days(g_string_append(sql, "\n  WHERE "), census, "", days);
    g_string_append_printf(
        sql,
        "\n  QUALIFY id IS NULL OR ROW_NUMBER() OVER (PARTITION BY id, %s) = 1) AS kept\nON FALSE\n",
        day);
    append_days(g_string_append(sql, "WHEN NOT MATCHED BY SOURCE AND "), census, "stored.", days);
    /* By name, since a table that is partitioned by time of arrival refuses INSERT ROW. */
    g_autoptr(GString) names = g_string_new(NULL);
    for (const cJSON *field = cJSON_GetArrayItem(bigquery_fields(census->resource), 0);
         field != NULL; field = field->next)
        g_string_append_printf(names, "%s`%s`", names->len > 0 ? ", " : "",
                               json_text(field, "name"));
    g_string_append_printf(sql, " THEN DELETE\nWHEN NOT MATCHED THEN INSERT (%s)\n  VALUES (%s)",
                           names->str, names->str);
    return g_string_free(sql, false);
}
