#include "transfer/check.h"

bool transfer_check(const Transfer *transfer, Pool *store, GError **error)
{
    Source *source = transfer->source;
    Destination *destination = transfer->destination;
    Task *task = source->task;
    g_autoptr(Checkpoint) checkpoint = checkpoint_read(store, task, transfer->name, error);
    if (checkpoint == NULL)
        return false;

    /* Unlike a run, it goes on after a failure, so that one check names everything. */
    g_autoptr(GError) cause = NULL, unseen = NULL;
    bool inspected = transfer_inspect(transfer, checkpoint, &unseen);
    bool opened = transfer_open_source(transfer, checkpoint, &cause);
    if (opened)
        task_note(task, "source", FINDING_OK, "%s can be read, with %zu columns to send",
                  source->name, source->columns->count);
    else
        task_note_failure(task, "source", &cause);

    if (!selection_check_key(&transfer->selection, transfer->hash_key, task->export_id, &cause))
        task_note_failure(task, "hash key", &cause);
    else if (transfer->selection.hash != NULL)
        task_note(task, "hash key", FINDING_OK, "ECHO_HASH_KEY is the export's key");

    destination->check(destination, source->columns);
    bool stored = false;
    if (!inspected)
        task_note_failure(task, "table", &unseen);
    else if (!transfer_ask_pending(transfer, checkpoint, &stored, &cause) ||
             !transfer_check_destination(transfer, checkpoint, &cause))
        task_note_failure(task, "table", &cause);
    task_note(task, "values", FINDING_SKIPPED,
              "no row was read, so only a run can tell whether each value fits");
    return true;
}

void transfer_check_blind(const Transfer *transfer)
{
    Destination *destination = transfer->destination;
    g_autoptr(GError) cause = NULL;
    if (!transfer_inspect(transfer, &(Checkpoint){0}, &cause))
        task_note_failure(destination->task, "table", &cause);
    destination->check(destination, NULL);
}
