#include "transfer/load.h"

#include "base/retry.h"
#include "transfer/pipeline.h"
#include "transfer/verify.h"

/* A BigQuery table takes 1,500 load jobs a day, failed ones included. */
enum { MAX_FRUITLESS_ATTEMPTS = 4, MAX_ATTEMPTS = 50 };
enum { KEYS_PER_SLICE = 1000 };

/* Opens the checkpoint, after settling what an earlier try left pending. Nothing may be sent before
 * that, since those rows may or may not have arrived. */
static Checkpoint *recover(const Transfer *transfer, Run *run, GError **error)
{
    g_autoptr(Checkpoint) checkpoint = checkpoint_open(run, transfer->name, error);
    if (checkpoint == NULL || !checkpoint->has_pending)
        return g_steal_pointer(&checkpoint);
    bool stored = false;
    if (!transfer_ask_pending(transfer, checkpoint, &stored, error))
        return NULL;

    const PendingBatch *pending = &checkpoint->pending;
    Gain gain = {.loaded = pending->rows};
    if (pending->prepared_at < run->task->started_at)
        gain.resumed = pending->rows;
    else if (stored)
        run->task->source_rows += pending->rows;
    if (stored ? !checkpoint_commit(checkpoint, gain, false, error)
               : !checkpoint_abort(checkpoint, error))
        return NULL;
    return checkpoint_open(run, transfer->name, error);
}

static void adopt_destination(const Transfer *transfer, Checkpoint *checkpoint)
{
    if (!transfer->destination->seen)
        return;
    g_free(checkpoint->destination_identity);
    checkpoint->destination_identity = g_strdup(transfer->destination->identity);
}

static bool inspect_destination(const Transfer *transfer, Checkpoint *checkpoint, GError **error)
{
    if (!transfer_inspect(transfer, checkpoint, error))
        return false;
    if (checkpoint->run->kind == RUN_REPAIR) /* it is there to refill whatever it finds */
        return true;
    if (!transfer_check_destination(transfer, checkpoint, error))
        return false;
    if (!transfer_lost_destination(transfer, checkpoint))
        return true;
    /* This is an upsert, so it can simply start over. */
    adopt_destination(transfer, checkpoint);
    checkpoint->newest_read = INSTANT_MIN;
    return checkpoint_rewind(checkpoint, INSTANT_MIN, error);
}

static void add_slices_of_rejected(Source *source, const Checkpoint *checkpoint)
{
    guint count = 0;
    g_autofree void **keys = g_hash_table_get_keys_as_array(checkpoint->rejected, &count);
    for (guint first = 0; first < count; first += KEYS_PER_SLICE) {
        char **some = g_new0(char *, KEYS_PER_SLICE + 1);
        for (guint i = 0; i < KEYS_PER_SLICE && first + i < count; i++)
            some[i] = g_strdup(keys[first + i]);
        source_add_slice(source)->keys = some;
    }
}

/* Opens the source with the slices of the run's kind. A repair also gets the keys that are there.
 */
static bool open_source(const Transfer *transfer, Checkpoint *checkpoint, DigestSet **present,
                        GError **error)
{
    Run *run = checkpoint->run;
    if (run->kind == RUN_LOAD)
        return transfer_open_source(transfer, checkpoint, error);
    if (!transfer_open_source(transfer, NULL, error))
        return false;
    if (run->kind == RUN_RETRY) {
        add_slices_of_rejected(transfer->source, checkpoint);
        return true;
    }
    *present = transfer_plan_repair(transfer, run->span->range, error);
    return *present != NULL;
}

/* A row that is still on the list after a retry, and not anew, was not found. */
static bool end_retry(const Transfer *transfer, Checkpoint *checkpoint, GError **error)
{
    bool any = false;
    if (!checkpoint_forget_rejected(checkpoint, &any, error))
        return false;
    if (any)
        task_warn(checkpoint->run->task, "rows",
                  "Some rows that were set aside are no longer in %s, and have left the list.",
                  transfer->source->name);
    return true;
}

/* A destination that was made anew is the transfer's own once a repair has refilled it. */
static bool end_repair(const Transfer *transfer, Checkpoint *checkpoint, GError **error)
{
    if (!transfer_lost_destination(transfer, checkpoint))
        return true;
    TimeRange range = checkpoint->run->span->range;
    if (range.after > transfer_reads_after(transfer, INSTANT_MIN) ||
        range.through < checkpoint->floor)
        task_warn(checkpoint->run->task, "table",
                  "The table was made anew, and this repair has refilled only the range that was "
                  "asked for. Rows outside it stay missing until a repair covers them.");
    adopt_destination(transfer, checkpoint);
    return checkpoint_save(checkpoint, error);
}

static bool attempt(const Transfer *transfer, Run *run, GError **error)
{
    g_autoptr(Checkpoint) checkpoint = recover(transfer, run, error);
    g_autoptr(DigestSet) present = NULL;
    if (checkpoint == NULL || !inspect_destination(transfer, checkpoint, error))
        return false;
    if (!open_source(transfer, checkpoint, &present, error))
        return false;
    g_autoptr(Sink) sink =
        transfer->destination->open(transfer->destination, transfer->source->columns, error);
    if (sink == NULL)
        return false;
    if (!transfer_lost_destination(transfer, checkpoint))
        adopt_destination(transfer, checkpoint);

    int64_t loaded_before = run->task->loaded_rows;
    if (!pipeline_run(transfer, checkpoint, sink, present, error)) {
        /* Rows out of order show that the floor has passed rows which were not read. Only an upsert
         * has moved it meanwhile, and can take that back. */
        bool to_rewind = transfer->source->out_of_order && transfer->mode == MODE_UPSERT;
        if (to_rewind && !checkpoint_rewind(checkpoint, checkpoint->floor, NULL))
            g_prefix_error(error, "the saved timestamp could not be taken back: ");
        return false;
    }
    if (run->kind == RUN_REPAIR)
        return end_repair(transfer, checkpoint, error);
    if (run->kind == RUN_RETRY && !end_retry(transfer, checkpoint, error))
        return false;
    if (transfer->mode != MODE_APPEND || run->task->loaded_rows == loaded_before)
        return true;
    /* The destination may have been replaced between two batches, or just before the only one. */
    return inspect_destination(transfer, checkpoint, error);
}

/* ERROR_AGAIN means that a batch was lost whole, or that the source's columns have changed. A
 * transfer whose checkpoint knows what has gone can then read the rest afresh. */
static bool attempt_until_done(const Transfer *transfer, Run *run, GError **error)
{
    Task *task = run->task;
    bool resumable = transfer->name != NULL && !transfer->destination->commits_with_job;
    int64_t unsettled = task->source_rows - task->loaded_rows - task->rejected_rows;
    Retry retry = retry_within(DAY);
    for (int attempts = 1, fruitless = 0;; attempts++) {
        g_autoptr(GError) cause = NULL;
        int64_t settled_before = task->loaded_rows + task->rejected_rows;
        if (attempt(transfer, run, &cause))
            return true;
        if (!error_is(cause, ERROR_AGAIN) || !resumable)
            return error_pass(error, &cause);
        if (attempts == MAX_ATTEMPTS)
            return error_set(
                error, ERROR_FAILED,
                "%d load jobs have failed in this run, as BigQuery names only the first "
                "bad row of each. Those rows are set aside, and the next run goes on; "
                "see echo-cli export rejected. The last: %s",
                attempts, cause->message);

        int64_t settled = task->loaded_rows + task->rejected_rows;
        fruitless = settled > settled_before ? 0 : fruitless + 1;
        if (fruitless == MAX_FRUITLESS_ATTEMPTS)
            return error_pass(error, &cause);
        if (fruitless > 0 && !retry_pause(&retry, SECOND, task->stop))
            return error_pass(error, &cause);
        task->source_rows = settled + unsettled; /* the lost rows will be counted again */
    }
}

bool transfer_load(const Transfer *transfer, Run *run, GError **error)
{
    Task *task = run->task;
    if (!selection_check_key(&transfer->selection, transfer->hash_key, task->export_id, error))
        return false;
    bool done = attempt_until_done(transfer, run, error);
    if (task->rejected_rows > 0)
        task_warn(task, "rows",
                  "Rows that were set aside: %s. Mend them or the table, then run echo-cli export "
                  "retry; export rejected lists them.",
                  digits(task->rejected_rows).text);
    return done;
}

bool transfer_commit(const char *name, Run *run, GError **error)
{
    g_autoptr(Checkpoint) checkpoint = checkpoint_open(run, name, error);
    if (checkpoint == NULL)
        return false;
    /* The job has counted the rows. For why the earlier digests go, see ledger.h. */
    return checkpoint_commit(checkpoint, (Gain){0}, true, error);
}
