#include "store/fence.h"

#include "base/retry.h"
#include "store/store.h"

#define OUTAGE_BUDGET (60 * SECOND)

static const char LEASE_LAPSED[] =
    "the run's lease lapsed: this server was frozen, or could not reach Postgres, for too long";

void run_trust_lease(Run *run, int64_t asked_at)
{
    stop_expire_at(run->stop, asked_at + LEASE_TRUSTED, LEASE_LAPSED);
}

void run_lose_lease(Run *run)
{
    stop_request(run->stop, LEASE_LAPSED, 0);
}

void run_progress(Run *run, Gain gain, cJSON *by_id)
{
    const struct {
        const char *name;
        int64_t value;
    } counts[] = {
        {"loaded_rows", run->loaded_rows + gain.loaded},
        {"resumed_rows", run->resumed_rows + gain.resumed},
        {"rejected_rows", run->rejected_rows + gain.rejected},
        {"source_rows", run->source_rows + gain.resumed},
        {"expected_rows", run->expected_rows},
        {"files", run->files},
        {"bytes", run->bytes},
    };
    cJSON *progress = cJSON_AddObjectToObject(by_id, run->id);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        if (counts[i].value != NOT_COUNTED)
            json_set_integer(progress, counts[i].name, counts[i].value);
    }
    json_set(progress, "unsure", cJSON_CreateBool(run->unsure));
    HOLD(&run->monitor);
    json_set(progress, "warnings",
             json_from_strings((const char *const *)run->warnings->pdata, run->warnings->len));
}

PGresult *run_query(Run *run, const Statement *statement, GError **error)
{
    /* A run that is told to stop still has pages to record, so only force ends the tries. */
    Retry retry = retry_within(OUTAGE_BUDGET);
    for (;;) {
        g_autoptr(GError) cause = NULL;
        PGresult *result = store_query(run->store, statement, &cause);
        if (result != NULL)
            return result;
        if (!error_is(cause, ERROR_UNAVAILABLE) || stop_is_forced(run->stop) ||
            !retry_pause(&retry, 0, NULL)) {
            error_pass(error, &cause);
            return NULL;
        }
    }
}

PGresult *run_query_with_progress(Run *run, Statement *statement, Gain gain, GError **error)
{
    g_autoptr(cJSON) progress = cJSON_CreateObject();
    run_progress(run, gain, progress);
    json_set_integer(progress, "write", ++run->writes);
    g_autofree char *text = json_print(progress);
    statement->parameters[0] = run->id;
    statement->parameters[1] = text;
    return run_query(run, statement, error);
}

bool run_write(Run *run, Statement *statement, Gain gain, GError **error)
{
    HOLD(&run->writing);
    g_autoptr(PGresult) result = run_query_with_progress(run, statement, gain, error);
    if (result == NULL)
        return false;
    if (PQntuples(result) == 0) {
        run_lose_lease(run);
        return error_set(error, ERROR_STOPPED, "%s", LEASE_LAPSED);
    }
    run->source_rows += gain.resumed;
    run->loaded_rows += gain.loaded;
    run->resumed_rows += gain.resumed;
    run->rejected_rows += gain.rejected;
    return true;
}
