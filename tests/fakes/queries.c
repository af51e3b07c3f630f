/* BigQuery's queries, answered by Postgres from the rows that the stand-in holds. */
#include "tests/fakes/cloud.h"
#include "tests/fakes/dialect.h"
#include "tests/fakes/routes.h"

#define SESSION                                                                                \
    "BEGIN READ ONLY; SET LOCAL search_path = shims, pg_catalog, public; SET LOCAL jit = off;" \
    "SET LOCAL TimeZone = UTC; SET LOCAL DateStyle = ISO"

enum { PAGE_BYTES = 10 * 1000 * 1000, LONGEST_QUERY = 1 << 20 };

typedef struct {
    Translation translation;
    char *location;
    cJSON *statistics; /* with the schema */
    PGresult *rows;
} Query;

static void query_clear(Query *query)
{
    translation_clear(&query->translation);
    g_free(query->location);
    cJSON_Delete(query->statistics);
    PQclear(query->rows);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Query, query_clear)

static bool find_table(Exchange *exchange, Query *query, const char *name)
{
    g_autoptr(cJSON) table = fake_table_get(exchange->fake->tables, name);
    g_autofree char *resource = g_strconcat("Table ", name, NULL);
    if (!fake_check_role(exchange, ROLE_DATA_VIEWER | ROLE_DATA_EDITOR, "bigquery.tables.getData",
                         resource))
        return false;
    const char *location = json_text(table, "location");
    if (query->location == NULL)
        query->location = g_strdup(location != NULL ? location : "US");
    if (location == NULL || g_ascii_strcasecmp(location, query->location) != 0)
        return exchange_refuse(exchange, 404, "notFound",
                               "Not found: %s was not found in location %s", resource,
                               query->location);
    GHashTable *spellings = query->translation.spellings;
    const cJSON *fields = json_get(json_get(table, "schema"), "fields"), *field = NULL;
    cJSON_ArrayForEach(field, fields)
    {
        if (g_hash_table_contains(spellings, "*"))
            g_hash_table_replace(spellings, g_utf8_strdown(json_text(field, "name"), -1),
                                 g_strdup(json_text(field, "name")));
    }
    return true;
}

static bool count_bytes(Pg *pg, Query *query, GError **error)
{
    guint count = 0;
    g_autofree const char **names =
        (const char **)g_hash_table_get_keys_as_array(query->translation.spellings, &count);
    g_autoptr(cJSON) list = json_from_strings(names, count);
    g_autofree char *columns = json_print(list);
    int64_t bytes = 0;
    for (guint i = 0; i < query->translation.tables->len; i++) {
        g_autoptr(PGresult) billed = pg_query(
            pg, SQL("SELECT bytes_billed($1, $2)", query->translation.tables->pdata[i], columns),
            error);
        if (billed == NULL)
            return false;
        bytes += pg_integer(billed, 0, 0, 0);
    }
    json_set_integer(query->statistics, "totalBytesProcessed", bytes);
    json_set_integer(query->statistics, "totalBytesBilled", bytes);
    return true;
}

/* As a JSON array: each as the query spells it, or else f0_, f1_, … */
static char *column_names(const PGresult *shape, GHashTable *spellings)
{
    g_autoptr(cJSON) names = cJSON_CreateArray();
    for (int i = 0, unnamed = 0; i < PQnfields(shape); i++) {
        const char *spelt = g_hash_table_lookup(spellings, PQfname(shape, i));
        g_autofree char *name =
            spelt != NULL ? g_strdup(spelt) : g_strdup_printf("f%d_", unnamed++);
        cJSON_AddItemToArray(names, cJSON_CreateString(name));
    }
    return json_print(names);
}

static bool evaluate(FakeTables *tables, Query *query, bool dry, GError **error)
{
    g_auto(PooledConnection) loan = {0};
    if (!pool_borrow(tables->pool, NULL, &loan, error) || !pg_execute(loan.pg, SESSION, error))
        return false;
    const char *sql = query->translation.sql->str;
    g_autofree char *empty = g_strdup_printf("SELECT * FROM (%s) answer LIMIT 0", sql);
    g_autoptr(PGresult) shape = pg_query(loan.pg, SQL(empty, NULL), error);
    if (shape == NULL)
        return false;
    g_autofree char *names = column_names(shape, query->translation.spellings);
    g_autoptr(PGresult) plan = pg_query(
        loan.pg, SQL("SELECT fields::text, rows_query FROM plan_answer($1, $2)", sql, names),
        error);
    if (plan == NULL || !count_bytes(loan.pg, query, error))
        return false;
    json_set(cJSON_AddObjectToObject(query->statistics, "schema"), "fields",
             cJSON_Parse(pg_text(plan, 0, 0)));
    return dry || (query->rows = pg_query(loan.pg, SQL(pg_text(plan, 0, 1), NULL), error)) != NULL;
}

static bool refuse_query(Exchange *exchange, const GError *error)
{
    g_autofree char *message = error_with_quotes(error->message);
    return exchange_refuse(exchange, 400, "invalidQuery", "%s", message);
}

static bool run_query(Exchange *exchange, const cJSON *request, Query *query)
{
    g_autoptr(GError) error = NULL;
    const char *sql = json_text(request, "query");
    if (sql == NULL || strlen(sql) > LONGEST_QUERY)
        return exchange_refuse(exchange, 400, "invalid", "The query is missing or too large.");
    if (!cJSON_IsFalse(json_get(request, "useLegacySql")))
        return exchange_refuse(exchange, 400, "invalidQuery", "Legacy SQL is not available.");
    if (json_get(request, "queryParameters") != NULL || json_get(request, "defaultDataset") != NULL)
        return exchange_unsupported(exchange, "query parameters or default datasets");
    if (!translate_query(exchange->fake->tables, exchange->ids[0], sql, &query->translation,
                         &error))
        return refuse_query(exchange, error);
    for (guint i = 0; i < query->translation.tables->len; i++) {
        if (!find_table(exchange, query, query->translation.tables->pdata[i]))
            return false;
    }
    if (!evaluate(exchange->fake->tables, query, json_flag(request, "dryRun"), &error))
        return refuse_query(exchange, error);
    return json_integer(query->statistics, "totalBytesBilled", 0) <=
               json_integer(request, "maximumBytesBilled", INT64_MAX) ||
           exchange_refuse(exchange, 400, "bytesBilledLimitExceeded",
                           "Query exceeded limit for bytes billed");
}

FakeJob *fake_query(Exchange *exchange, const cJSON *request, const cJSON *reference)
{
    g_auto(Query) query = {.location = g_strdup(json_text(reference, "location")),
                           .statistics = cJSON_CreateObject()};
    if (!run_query(exchange, request, &query))
        return NULL;
    g_autoptr(cJSON) configuration = cJSON_CreateObject();
    json_set(configuration, "query", cJSON_Duplicate(request, true));
    /* A dry run uses no id up. */
    FakeJob *job = fake_job_add(exchange, query.rows != NULL ? json_text(reference, "jobId") : NULL,
                                query.location != NULL ? query.location : "US", configuration);
    if (job != NULL) {
        json_set(json_get(job->resource, "statistics"), "query",
                 g_steal_pointer(&query.statistics));
        job->rows = g_steal_pointer(&query.rows);
    }
    return job;
}

static void copy_member(cJSON *to, const cJSON *from, const char *key)
{
    json_set(to, key, cJSON_Duplicate(json_get(from, key), true));
}

static void add_page(cJSON *answer, const PGresult *rows, int64_t first, int64_t most, bool micros)
{
    g_autoptr(GString) page = g_string_new(NULL);
    int row = (int)first;
    for (; row < PQntuples(rows) && row - first < most && page->len < PAGE_BYTES; row++)
        g_string_append(g_string_append_c(page, row > first ? ',' : '['),
                        pg_text(rows, row, micros));
    json_set_integer(answer, "totalRows", PQntuples(rows));
    if (row > first)
        cJSON_AddRawToObject(answer, "rows", g_string_append_c(page, ']')->str);
    /* With signs that a URL must escape. */
    g_autofree char *token = g_strdup_printf("+/&=%d", row);
    if (row < PQntuples(rows))
        cJSON_AddStringToObject(answer, "pageToken", token);
}

static bool answer_results(Exchange *exchange, FakeJob *job, int64_t first, int64_t most,
                           bool micros)
{
    g_autoptr(cJSON) answer = cJSON_CreateObject();
    const cJSON *statistics = json_get(json_get(job->resource, "statistics"), "query");
    bool complete = job->rows == NULL || job->polls_left-- <= 0;
    cJSON_AddBoolToObject(answer, "jobComplete", complete);
    copy_member(answer, job->resource, "jobReference");
    if (!complete)
        return exchange_answer_json(exchange, answer);
    copy_member(answer, statistics, "schema");
    copy_member(answer, statistics, "totalBytesProcessed");
    /* getQueryResults has no such member: jobs.get tells. */
    if (job->rows != NULL && g_str_equal(exchange->method, "POST"))
        copy_member(answer, statistics, "totalBytesBilled");
    if (job->rows != NULL)
        add_page(answer, job->rows, first, MIN(most, exchange->fake->page_rows), micros);
    return exchange_answer_json(exchange, answer);
}

bool serve_query(Exchange *exchange)
{
    g_autoptr(cJSON) request = fake_check_job_user(exchange) ? exchange_json(exchange) : NULL;
    HOLD(&exchange->fake->google->working);
    FakeJob *job = request != NULL ? fake_query(exchange, request, request) : NULL;
    return job != NULL &&
           answer_results(exchange, job, 0, json_integer(request, "maxResults", INT64_MAX),
                          json_flag(json_get(request, "formatOptions"), "useInt64Timestamp"));
}

bool serve_query_results(Exchange *exchange)
{
    if (!fake_check_job_user(exchange))
        return false;
    const char *token = exchange_argument(exchange, "pageToken"),
               *most = exchange_argument(exchange, "maxResults"),
               *micros = exchange_argument(exchange, "formatOptions.useInt64Timestamp");
    HOLD(&exchange->fake->google->working);
    FakeJob *job =
        fake_job_find(exchange, exchange->ids[1], exchange_argument(exchange, "location"));
    if (job == NULL)
        return false;
    if (job->rows == NULL || (token != NULL && !g_regex_match_simple("^\\+/&=\\d+$", token, 0, 0)))
        return exchange_refuse(exchange, 400, "invalid",
                               "Not a query job, or an invalid page token");
    return answer_results(exchange, job, token != NULL ? g_ascii_strtoll(token + 4, NULL, 10) : 0,
                          most != NULL ? g_ascii_strtoll(most, NULL, 10) : INT64_MAX,
                          g_strcmp0(micros, "true") == 0);
}
