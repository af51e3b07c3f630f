#include "run/cron.h"

static void skip(cJSON *skipped, const char *export_id, const GError *cause)
{
    g_autofree char *reason = error_without_quotes(cause->message);
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "export_id", export_id);
    cJSON_AddStringToObject(entry, "reason", reason);
    cJSON_AddItemToArray(skipped, entry);
}

cJSON *cron_call(Runner *runner, Pool *pool, bool wait, GError **error)
{
    g_auto(GStrv) due = exports_due(pool, error);
    if (due == NULL)
        return NULL;
    g_autoptr(cJSON) answer = cJSON_CreateObject();
    cJSON *runs = cJSON_AddArrayToObject(answer, "runs");
    cJSON *skipped = cJSON_AddArrayToObject(answer, "skipped");
    g_autoptr(GPtrArray) tickets = g_ptr_array_new_with_free_func((GDestroyNotify)ticket_release);
    for (char **id = due; *id != NULL; id++) {
        g_autoptr(GError) cause = NULL;
        g_ptr_array_add(tickets, runner_queue(runner, *id, &cause));
        if (cause != NULL)
            skip(skipped, *id, cause);
    }
    if (!wait) {
        cJSON *started = cJSON_CreateObject();
        json_set(started, "due", json_from_strings((const char *const *)due, tickets->len));
        return started;
    }
    for (guint i = 0; i < tickets->len; i++) {
        g_autoptr(GError) cause = NULL;
        if (tickets->pdata[i] != NULL)
            cJSON_AddItemToArray(runs, ticket_wait(tickets->pdata[i], &cause));
        if (cause != NULL)
            skip(skipped, due[i], cause);
    }
    return g_steal_pointer(&answer);
}
