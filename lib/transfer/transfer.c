#include "transfer/transfer.h"

Instant transfer_reads_after(const Transfer *transfer, Instant floor)
{
    return transfer->start_from == INSTANT_MIN ? floor : MAX(floor, transfer->start_from - 1);
}

bool transfer_goes_by_content(const Transfer *transfer)
{
    return transfer->name != NULL && transfer->mode == MODE_APPEND && transfer->key == NULL;
}

CheckpointKey transfer_checkpoint_key(const Transfer *transfer)
{
    return (CheckpointKey){transfer->name, transfer->origin, transfer->destination->address};
}

char **transfer_key(const Transfer *transfer, const Checkpoint *checkpoint)
{
    char **stored = checkpoint != NULL ? checkpoint->key_columns : NULL;
    if (stored == NULL || transfer->key == NULL ||
        g_strv_length(stored) != g_strv_length(transfer->key))
        return transfer->key;
    for (char **name = stored; *name != NULL; name++) {
        if (names_find(transfer->key, *name) < 0)
            return transfer->key;
    }
    return stored;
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

static ReadRequest request_for(const Transfer *transfer, const Checkpoint *checkpoint)
{
    return (ReadRequest){.selection = &transfer->selection,
                         .key = transfer_key(transfer, checkpoint),
                         .form = transfer->destination->form,
                         .types = transfer->destination->types,
                         .known_columns = checkpoint != NULL ? checkpoint->source_columns : NULL};
}

bool transfer_open_source(const Transfer *transfer, Checkpoint *checkpoint, GError **error)
{
    ReadRequest request = request_for(transfer, checkpoint);
    request.checkpoint = checkpoint;
    request.after = transfer_reads_after(transfer, checkpoint->floor);
    return source_open(transfer->source, &request, error);
}

bool transfer_describe_source(const Transfer *transfer, const Checkpoint *checkpoint,
                              GError **error)
{
    ReadRequest request = request_for(transfer, checkpoint);
    return source_open(transfer->source, &request, error);
}
