#include "run/table_export.h"

#include "destination/bigquery/table.h"
#include "source/gaps.h"
#include "source/rejects.h"
#include "source/window.h"

Destination table_export_destination(const Export *export)
{
    const EchoSource *source = echo_source(export->source);
    return (Destination){.name = {export->project_id, export->dataset_id, export->table_id},
                         .label = export->source,
                         .manage_table = export->manage_table,
                         .time_column = source != NULL ? source->time_column : NULL};
}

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

bool table_export_look(const Loader *loader, const Run *run, cJSON **resource, GError **error)
{
    Destination destination = table_export_destination(run->export);
    g_autoptr(GError) cause = NULL;
    *resource = bigquery_get_table(loader->google, &destination.name, run->stop, &cause);
    return *resource != NULL || error_is(cause, ERROR_NOT_FOUND) || error_pass(error, &cause);
}

static Source *open_source(void *context, Stream *stream, GError **error)
{
    const Delivery *delivery = context;
    const Loader *loader = delivery->loader;
    if (stream->run->kind == RUN_LOAD)
        return window_open(loader->reads, stream, loader->late, error);
    if (stream->run->kind == RUN_RETRY)
        return rejects_open(loader->reads, stream, error);
    cJSON *resource = NULL;
    return table_export_look(loader, stream->run, &resource, error)
               ? gaps_open(loader->reads, stream, loader->google, &delivery->destination.name,
                           resource, error)
               : NULL;
}

/* After a repair, a table that was made anew is the export's table. */
static bool adopt_table(const Delivery *delivery, GError **error)
{
    Run *run = delivery->run;
    g_autoptr(Stream) stream = delivery_open_stream(delivery, error);
    g_autoptr(cJSON) resource = NULL;
    if (stream == NULL || !table_export_look(delivery->loader, run, &resource, error))
        return false;
    if (resource == NULL || !bigquery_table_replaced(stream, resource))
        return true;
    if (run->span->after > export_reads_after(run->export, INSTANT_MIN) ||
        run->span->through < stream->floor)
        run_warn(run,
                 "The table was made anew, and this repair has refilled only the range that was "
                 "asked for. Rows outside it stay missing until a repair covers them.");
    bigquery_table_adopt(stream, resource);
    return stream_save(stream, error);
}

static bool deliver_and_tell(const Delivery *delivery, GError **error)
{
    Run *run = delivery->run;
    bool done = deliver(delivery, error);
    if (run->rejected_rows > 0)
        run_warn(
            run,
            "Rows that were set aside: %s. Mend them or the table, then run echo-cli export retry; "
            "export rejected lists them.",
            digits(run->rejected_rows).text);
    return done;
}

bool table_export_run(const Loader *loader, Run *run, GError **error)
{
    Delivery delivery = {loader,      run,      "", table_export_destination(run->export),
                         open_source, &delivery};
    return check_hash_key(run->export, loader->hash_key, error) &&
           deliver_and_tell(&delivery, error) &&
           (run->kind != RUN_REPAIR || adopt_table(&delivery, error));
}
