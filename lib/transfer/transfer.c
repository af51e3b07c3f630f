#include "transfer/transfer.h"

Instant transfer_reads_after(const Transfer *transfer, Instant floor)
{
    return transfer->start_from == INSTANT_MIN ? floor : MAX(floor, transfer->start_from - 1);
}

bool transfer_goes_by_content(const Transfer *transfer)
{
    return transfer->name != NULL && transfer->mode == MODE_APPEND && transfer->key == NULL;
}

bool transfer_ask_pending(const Transfer *transfer, const Checkpoint *checkpoint, bool *stored,
                          GError **error)
{
    Destination *destination = transfer->destination;
    const PendingBatch *pending = &checkpoint->pending;
    *stored = false;
    /* A batch that was never prepared was never let go, and some don't outlive their run. */
    if (pending->id == NULL || destination->recover == NULL)
        return true;
    Batch batch = {.id = pending->id, .location = pending->location};
    int64_t age = destination->task->started_at - pending->prepared_at;
    return destination->recover(destination, &batch, pending->rows, age, stored, error);
}

bool transfer_inspect(const Transfer *transfer, const Checkpoint *checkpoint, GError **error)
{
    Destination *destination = transfer->destination;
    if (destination->inspect == NULL)
        return true;
    return destination->inspect(destination, checkpoint->via, error);
}

bool transfer_lost_destination(const Transfer *transfer, const Checkpoint *checkpoint)
{
    const Destination *destination = transfer->destination;
    if (!destination->seen || !checkpoint->delivered || checkpoint->destination_identity == NULL)
        return false;
    return g_strcmp0(checkpoint->destination_identity, destination->identity) != 0;
}

bool transfer_check_destination(const Transfer *transfer, const Checkpoint *checkpoint,
                                GError **error)
{
    const Destination *destination = transfer->destination;
    Task *task = destination->task;
    if (destination->rows > 0 && !checkpoint->delivered)
        task_warn(task, "table",
                  "The BigQuery table holds %s rows that this export did not load, and its first "
                  "run does not look at them. If an earlier export loaded them, they are repeated "
                  "unless start_from lies after them; echo-cli export verify finds repeats.",
                  digits(destination->rows).text);
    if (!transfer_lost_destination(transfer, checkpoint))
        return true;
    if (transfer->mode == MODE_UPSERT) {
        task_warn(task, "table", "%s was made anew, so every row is read again.",
                  destination->name);
        return true;
    }
    bool repairable = transfer->source->checksum_days != NULL;
    return error_set(error, ERROR_FAILED,
                     "%s %s since rows were loaded into it, so that history may be lost. To load "
                     "it again: %s %s%s",
                     destination->name, destination->identity != NULL ? "was made anew" : "is gone",
                     repairable ? "echo-cli export verify"
                                : "empty the table, then remove and create export",
                     task->export_id, repairable ? " --repair" : "");
}

bool transfer_open_source(const Transfer *transfer, Checkpoint *checkpoint, GError **error)
{
    ReadRequest request = {.selection = &transfer->selection,
                           .key = transfer->key,
                           .form = transfer->destination->form,
                           .types = transfer->destination->types,
                           .checkpoint = checkpoint};
    if (checkpoint != NULL) {
        request.after = transfer_reads_after(transfer, checkpoint->floor);
        request.known_columns = checkpoint->source_columns;
    }
    return source_open(transfer->source, &request, error);
}
