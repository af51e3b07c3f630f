#include "run/check.h"

#include "destination/bigquery/table.h"
#include "google/query.h"
#include "postgres/horizon.h"
#include "run/table_export.h"
#include "source/survey.h"

enum { MAX_COUNTED = 2000000 };

typedef struct {
    const Loader *loader;
    const Export *export;
    Stop *stop;
    Stream *stream; /* NULL for a definition */
    Table table;
    cJSON *findings;
} Checker;

static G_GNUC_PRINTF(4, 5) void find(Checker *checker, const char *name, const char *status,
                                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *marked = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message = error_with_quotes(marked);
    cJSON *finding = cJSON_CreateObject();
    cJSON_AddStringToObject(finding, "name", name);
    cJSON_AddStringToObject(finding, "status", status);
    cJSON_AddStringToObject(finding, "message", message);
    cJSON_AddItemToArray(json_get(checker->findings, "checks"), finding);
    if (g_str_equal(status, "failed"))
        json_set(checker->findings, "ok", cJSON_CreateFalse());
}

/* Runs one check, and turns its failure into a finding. */
static void attempt(Checker *checker, const char *name,
                    bool (*check)(Checker *checker, GError **error))
{
    g_autoptr(GError) cause = NULL;
    if (!check(checker, &cause))
        find(checker, name, "failed", "%s", cause->message);
}

static bool count_waiting(Checker *checker, Pg *pg, Instant after, Instant through, int64_t *rows,
                          GError **error)
{
    g_autofree char *range = table_range(&checker->table, after, through);
    g_autofree char *sql =
        g_strdup_printf("SELECT count(*) FROM (SELECT FROM %s WHERE %s LIMIT %d) waiting",
                        checker->table.name, range, MAX_COUNTED);
    g_autoptr(PGresult) count = pg_query(pg, SQL(sql, NULL), error);
    if (count == NULL)
        return false;
    int64_t counted = pg_integer(count, 0, 0, 0);
    *rows = counted < MAX_COUNTED ? counted : MAX(counted, *rows);
    return true;
}

static bool check_source(Checker *checker, GError **error)
{
    const Export *export = checker->export;
    const Table *table = &checker->table;
    g_auto(PooledConnection) connection = {0};
    g_auto(Survey) survey = {0};
    g_autoptr(cJSON) stored =
        checker->stream != NULL ? stream_recall(checker->stream, "marks") : NULL;
    stored = stored != NULL ? stored : cJSON_CreateArray();
    Marks marks;
    if (!table_begin(checker->loader->reads, true, checker->stop, &connection, error) ||
        !table_inspect(&checker->table, &connection, export, error) ||
        !marks_update(connection.pg, stored, false, &marks, error))
        return false;
    Instant after = export_reads_after(export, export->exported_through);
    Instant through = latest_stamp(marks.now, table_time(table));
    if (!survey_table(&survey, connection.pg, table, after, through, error) ||
        !count_waiting(checker, connection.pg, after, through, &survey.expected_rows, error))
        return false;

    find(checker, "source", "ok", "%s can be read, with %zu columns to send", table->name,
         table->base.columns->count);
    for (guint i = 0; i < survey.warnings->len; i++)
        find(checker, "source", "warning", "%s", (const char *)survey.warnings->pdata[i]);
    find(checker, "index", survey.index_warning != NULL ? "warning" : "ok", "%s",
         survey.index_warning != NULL ? survey.index_warning : "an index serves the time column");
    g_autofree char *held = marks_warning(&marks);
    find(checker, "transactions", held != NULL ? "warning" : "ok", "%s",
         held != NULL ? held
                      : "open transactions are visible, so rows that commit late are picked up");
    int64_t resumed = checker->stream != NULL ? checker->stream->run->resumed_rows : 0;
    int64_t waiting = MAX(0, survey.expected_rows - resumed);
    json_set(checker->findings, "rows_waiting", cJSON_CreateNumber((double)waiting));
    find(checker, "rows", "ok", "rows waiting: about %s", digits(waiting).text);
    return true;
}

static bool check_key(Checker *checker, GError **error)
{
    if (!check_hash_key(checker->export, checker->loader->hash_key, error))
        return false;
    find(checker, "hash key", "ok", "ECHO_HASH_KEY is the export's key");
    return true;
}

static bool check_credentials(Checker *checker, GError **error)
{
    const Loader *loader = checker->loader;
    const char *project = checker->export->project_id;
    Way way = WAY_STADO;
    if (!delivery_way(loader, checker->export->via, checker->export->manage_table, &way, error) ||
        !(way == WAY_STADO ? stado_probe(loader->stado, checker->stop, error)
                           : query_probe(loader->google, project, checker->stop, error)))
        return false;
    if (way == WAY_STADO)
        find(checker, "credentials", "ok", "Stado answers, and does not refuse the token");
    else
        find(checker, "credentials", "ok", "signed in to Google, and may run jobs in %s", project);
    return true;
}

static bool check_columns(Checker *checker, const Destination *destination, const cJSON *table,
                          GError **error)
{
    g_autoptr(Encoder) encoder = encoder_new(checker->table.base.columns, DIALECT_LOAD, "");
    g_autoptr(cJSON) missing = cJSON_CreateArray();
    if (!bigquery_table_fit(destination, table, encoder, missing, error))
        return false;
    if (missing->child != NULL)
        find(checker, "columns", "ok", "columns that the next run adds: %d",
             cJSON_GetArraySize(missing));
    else
        find(checker, "columns", "ok", "the table has a fitting column for each that is sent");
    return true;
}

static bool check_table(Checker *checker, GError **error)
{
    Google *google = checker->loader->google;
    Way way = WAY_STADO;
    if (google == NULL || !delivery_way(checker->loader, checker->export->via,
                                        checker->export->manage_table, &way, NULL)) {
        find(checker, "table", "skipped",
             "the table and its columns can be seen only with Google credentials");
        return true;
    }
    Destination destination = table_export_destination(checker->export);
    destination.manage_table &= way == WAY_GOOGLE;
    g_autoptr(GError) cause = NULL;
    g_autoptr(cJSON) table =
        checker->stream != NULL
            ? bigquery_table_get(google, &destination, checker->stream, &cause)
            : bigquery_get_table(google, &destination.name, checker->stop, &cause);
    if (error_is(cause, ERROR_NOT_FOUND) && !destination.manage_table)
        return bigquery_table_absent(&destination, cause, error);
    if (table == NULL && !error_is(cause, ERROR_NOT_FOUND)) /* Stado has credentials of its own */
        find(checker, "table", way == WAY_STADO ? "skipped" : "failed", "%s", cause->message);
    else
        find(checker, "table", "ok",
             table != NULL ? "the table exists"
                           : "the next run creates the table, if its dataset exists");
    g_autofree char *crowded = bigquery_table_crowded(checker->stream, table);
    if (crowded != NULL)
        find(checker, "table", "warning", "%s", crowded);
    g_clear_error(&cause);
    if (table != NULL && checker->table.base.columns != NULL &&
        !check_columns(checker, &destination, table, &cause))
        find(checker, "columns", "failed", "%s", cause->message);
    return true;
}

static void find_for_job(void *checker, const char *name, const char *status, const char *message)
{
    find(checker, name, status, "%s", message);
}

cJSON *check_export(const Services *services, const Export *export, Stop *stop, GError **error)
{
    g_autoptr(Run) watch = NULL;
    g_autoptr(Stream) stream = NULL;
    if (export->id != NULL && export->job == NULL &&
        ((watch = run_watch(services->calls, export->id, stop, error)) == NULL ||
         (stream = stream_open(watch, "", error)) == NULL))
        return NULL;
    Checker checker = {&services->loader, export, stop, stream,
                       .findings =
                           cJSON_Parse("{\"ok\":true,\"rows_waiting\":null,\"checks\":[]}")};
    if (export->job != NULL) {
        job_rehearse(&services->jobs, export->job, stop, find_for_job, &checker);
        return checker.findings;
    }
    attempt(&checker, "source", check_source);
    if (export->selection.hash != NULL)
        attempt(&checker, "hash key", check_key);
    attempt(&checker, "credentials", check_credentials);
    attempt(&checker, "table", check_table);
    table_clear(&checker.table);
    return checker.findings;
}
