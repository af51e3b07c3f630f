#include "run/perform.h"

#include "base/log.h"
#include "source/window.h"
#include "store/reports.h"

bool check_hash_key(const Export *export, const char *hash_key, GError **error)
{
    if (export->selection.hash == NULL)
        return true;
    if (hash_key == NULL)
        return error_set(error, ERROR_FAILED,
                         "the export hashes columns, and ECHO_HASH_KEY is not set; set it again to "
                         "the key that the export was made with");
    g_autofree char *check = hash_key_check(hash_key);
    return g_strcmp0(check, export->hash_key_check) == 0 ||
           error_set(error, ERROR_FAILED,
                     "ECHO_HASH_KEY has changed, so new hashes would not match the ones delivered; "
                     "restore the old key, or accept the new one by naming the columns again: "
                     "echo-cli export update %s --hash <columns>",
                     export->id);
}

static Source *open_window(void *context, Stream *stream, GError **error)
{
    const Loader *loader = context;
    return window_open(loader->reads, stream, loader->late, error);
}

static bool export_source(const Services *services, Run *run, GError **error)
{
    const Export *export = run->export;
    const EchoSource *source = echo_source(export->source);
    Loader loader = services->loader;
    Delivery delivery = {
        .loader = &loader,
        .run = run,
        .stream_name = "",
        .destination = {.name = {export->project_id, export->dataset_id, export->table_id},
                        .label = export->source,
                        .manage_table = export->manage_table,
                        .time_column = source != NULL ? source->time_column : NULL},
        .open_source = open_window,
        .context = &loader,
    };
    return check_hash_key(export, loader.hash_key, error) && deliver(&delivery, error);
}

cJSON *perform(const Services *services, Run *run, GError **error)
{
    g_autoptr(GError) failure = NULL;
    bool done = stop_check(run->stop, &failure) && export_source(services, run, &failure);
    run->expected_rows = NOT_COUNTED;
    cJSON *report = run_finish(run, failure, error);
    log_line("run %s of export %s %s after %s rows%s%s", run->id, run->export->id,
             done ? "done" : "failed", digits(run->loaded_rows).text, done ? "" : ": ",
             done ? "" : failure->message);
    if (report != NULL && run->needs_audit)
        reports_audit(run->store, report);
    return report;
}
