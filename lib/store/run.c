#include "store/run.h"

#include "store/fence.h"
#include "store/fragments.h"
#include "store/store.h"

static const char *const KIND_NAMES[] = {"load", "retry", "repair"};

/* The newest load of export $1, if it failed. The next goes on with its rows, and its counts. */
#define FAILED_LOAD                                                                       \
    "(SELECT * FROM (SELECT * FROM warehouse_runs WHERE export_id = $1 AND kind = 'load'" \
    " ORDER BY started_at DESC, id DESC LIMIT 1) r WHERE outcome = 'failed')"

static const char CLAIM[] =
    "WITH export AS (SELECT e.*, " EXPORT_FIELDS " AS fields, " IS_DUE " AS due"
    "  FROM warehouse_exports e" WITH_NEWEST_RUN "WHERE e.id = $1),"
    " running AS (SELECT * FROM warehouse_runs WHERE export_id = $1 AND outcome = 'running'),"
    " failed AS (SELECT * FROM " FAILED_LOAD " f WHERE $2 = 'load'),"
    " carried AS (SELECT coalesce(max(f.loaded_rows), 0) AS loaded,"
    "  coalesce(max(f.rejected_rows), 0) AS rejected FROM failed f, export WHERE job IS NULL),"
    " r AS (INSERT INTO warehouse_runs (export_id, kind, started_at, from_time, through_time,"
    "   source_rows, loaded_rows, resumed_rows, rejected_rows, needs_audit, queued, lease_until)"
    "  SELECT id, $2, at, CASE $2 WHEN 'load' THEN exported_through END, at, loaded + rejected,"
    "   loaded, loaded, rejected, $3, $4::float8 * interval '1 microsecond', at + '" LEASE "'"
    "  FROM export, carried, clock_timestamp() at"
    "  WHERE (due OR NOT $3) AND NOT EXISTS (TABLE running) RETURNING *)"
    "SELECT fields, (SELECT started_at FROM r), (SELECT " REPORT_JSON " FROM r),"
    " (SELECT " REPORT_JSON " FROM running r), (SELECT unsure FROM failed),"
    " getdatabaseencoding() NOT IN ('UTF8', 'SQL_ASCII') FROM export";

/* `result` starts with the export's fields and the time. */
static Run *run_new(Pool *store, const PGresult *result, Stop *parent)
{
    g_autoptr(cJSON) fields = store_json(result, 0, 0);
    Run *run = g_new(Run, 1);
    *run = (Run){
        .store = store,
        .export = export_from_json(fields),
        .started_at = pg_integer(result, 0, 1, 0),
        .stop = stop_new(parent),
        .expected_rows = NOT_COUNTED,
        .files = NOT_COUNTED,
        .bytes = NOT_COUNTED,
        .writing = MONITOR_INIT,
        .monitor = MONITOR_INIT,
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    return run;
}

Run *run_watch(Pool *store, const char *export_id, Stop *parent, GError **error)
{
    if (!store_check_id(export_id, error))
        return NULL;
    g_autoptr(PGresult) result = store_query(
        store,
        SQL("SELECT " EXPORT_FIELDS ", now(), (SELECT loaded_rows FROM " FAILED_LOAD " f)"
            " FROM warehouse_exports e WHERE id = $1",
            export_id),
        error);
    if (!store_found(result, export_id, error))
        return NULL;
    Run *watch = run_new(store, result, parent);
    watch->resumed_rows = pg_integer(result, 0, 2, 0);
    return watch;
}

bool run_check_idle(const Run *watch, GError **error)
{
    g_autoptr(PGresult) result =
        store_query(watch->store,
                    SQL("SELECT " REPORT_JSON " FROM warehouse_exports e" WITH_NEWEST_RUN
                        "WHERE e.id = $1 AND (r.outcome = 'running' OR r.finished_at >= $2)",
                        watch->export->id, instant_text(watch->started_at).text),
                    error);
    if (PQntuples(result) == 0)
        return result != NULL;
    g_autoptr(cJSON) report = store_json(result, 0, 0);
    if (json_get(report, "finished_at") == NULL)
        return store_conflict(report, error);
    return error_set(error, ERROR_CONFLICT, "export %s ran meanwhile, as run %s; try again",
                     watch->export->id, json_text(report, "id"));
}

Run *run_claim(Pool *store, const Claim *claim, Stop *parent, cJSON **report, GError **error)
{
    const char *id = claim->export_id;
    if (!store_check_id(id, error))
        return NULL;
    int64_t asked_at = uptime();
    const Statement steps[] = {
        /* Claims, ends and removal take turns, so that each sees what the last one did. */
        *SQL("SELECT FROM warehouse_exports WHERE id = $1 FOR NO KEY UPDATE", id),
        *SQL(CLAIM, id, KIND_NAMES[claim->kind], claim->by_cron ? "true" : "false",
             digits(claim->queued).text),
    };
    g_autoptr(PGresult) result = store_batch(store, steps, G_N_ELEMENTS(steps), error);
    if (!store_found(result, id, error))
        return NULL;
    g_autoptr(cJSON) started = store_json(result, 0, 2);
    g_autoptr(cJSON) running = store_json(result, 0, 3);
    if (started == NULL) {
        if (running != NULL)
            store_conflict(running, error);
        else
            error_set(error, ERROR_CONFLICT, "export %s is no longer due", id);
        return NULL;
    }
    Run *run = run_new(store, result, parent);
    run->id = g_strdup(json_text(started, "id"));
    run->kind = claim->kind;
    run->span = claim->span;
    run->by_cron = claim->by_cron;
    run->source_rows = json_integer(started, "source_rows", 0);
    run->loaded_rows = run->resumed_rows = json_integer(started, "resumed_rows", 0);
    run->rejected_rows = json_integer(started, "rejected_rows", 0);
    run->unsure = pg_flag(result, 0, 4);
    run->ascii_only = pg_flag(result, 0, 5);
    run_trust_lease(run, asked_at);
    if (report != NULL)
        *report = g_steal_pointer(&started);
    return run;
}

void run_free(Run *run)
{
    if (run == NULL)
        return;
    export_free(run->export);
    stop_free(run->stop);
    g_ptr_array_unref(run->warnings);
    g_free(run->id);
    g_free(run);
}

char *run_storable(const Run *run, const char *message, bool with_quotes)
{
    g_autofree char *text =
        with_quotes ? error_with_quotes(message) : error_without_quotes(message);
    return run->ascii_only ? g_str_to_ascii(text, "C") : g_steal_pointer(&text);
}

void run_warn(Run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *warning = run_storable(run, sentence, false);
    HOLD(&run->monitor);
    if (!g_ptr_array_find_with_equal_func(run->warnings, warning, g_str_equal, NULL))
        g_ptr_array_add(run->warnings, g_steal_pointer(&warning));
}

void run_count(_Atomic int64_t *count, int64_t more)
{
    int64_t not_counted = NOT_COUNTED;
    atomic_compare_exchange_strong(count, &not_counted, 0);
    *count += more;
}

cJSON *run_finish(Run *run, const GError *failure, GError **error)
{
    g_autofree char *cause = failure != NULL ? run_storable(run, failure->message, true) : NULL;
    g_autofree char *summary = failure != NULL ? run_storable(run, failure->message, false) : NULL;
    /* The export is locked before the report, as in a claim. A report that another server has ended
     * stands as that server left it. */
    g_autoptr(PGresult) result = run_query_with_progress(
        run,
        SQL("WITH r AS (UPDATE warehouse_runs r SET " SET_PROGRESS ","
            "  outcome = CASE WHEN $3::text IS NULL THEN 'done' ELSE 'failed' END,"
            "  finished_at = clock_timestamp(), error = $3, error_summary = $4"
            "  WHERE id = $1 AND outcome = 'running' AND export_id ="
            "   (SELECT id FROM warehouse_exports WHERE id = $5 FOR NO KEY UPDATE)"
            "  RETURNING *)," CLOSE_EXPORTS "SELECT coalesce((SELECT " REPORT_JSON " FROM r),"
            " (SELECT " REPORT_JSON " FROM warehouse_runs r WHERE id = $1 FOR SHARE))",
            NULL, NULL, cause, summary, run->export->id),
        (Gain){0}, error);
    cJSON *report = result != NULL ? store_json(result, 0, 0) : NULL;
    if (result != NULL && report == NULL)
        error_set(error, ERROR_NOT_FOUND, "export %s was removed meanwhile", run->export->id);
    return report;
}
