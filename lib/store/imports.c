#include "store/imports.h"

#include "store/fragments.h"
#include "store/store.h"

#define POLL (250 * MILLISECOND)

bool imports_take_tables(Run *run, char *const *tables, GError **error)
{
    g_autofree char *array = pg_array(tables);
    const Statement steps[] = {
        /* Takers take turns, so that each sees what the last one took. */
        *SQL("SELECT pg_advisory_xact_lock(hashtext('warehouse_runs.import_tables'))", NULL),
        *SQL("UPDATE warehouse_runs SET import_tables = $2 WHERE id = $1 AND outcome = 'running'"
             " AND NOT EXISTS (SELECT FROM warehouse_runs WHERE outcome = 'running' AND id <> $1"
             "  AND import_tables && $2) RETURNING 1",
             run->id, array),
    };
    do {
        g_autoptr(GError) cause = NULL;
        g_autoptr(PGresult) taken = store_batch(run->store, steps, G_N_ELEMENTS(steps), &cause);
        if (PQntuples(taken) > 0)
            return true;
        /* An outage that lasts ends the run's lease, and with it this wait. */
        if (taken == NULL && !error_is(cause, ERROR_UNAVAILABLE))
            return error_pass(error, &cause);
    } while (stop_sleep(run->task->stop, POLL, error));
    return false;
}

bool imports_note_transaction(Run *run, const char *name, const char *transaction, GError **error)
{
    return run_write(run,
                     SQL(FENCED ", batch AS (UPDATE warehouse_batches SET location = $4"
                                "  FROM warehouse_checkpoints c JOIN run USING (export_id)"
                                "  WHERE checkpoint_id = c.id AND c.name = $3)"
                                "SELECT FROM run",
                         NULL, NULL, name, transaction),
                     (Gain){0}, error);
}

bool imports_rename_checkpoint(Run *run, const char *name, const char *address, char *const *in_use,
                               GError **error)
{
    g_autofree char *names = pg_array(in_use);
    return run_write(
        run,
        SQL(FENCED
            ", own AS (SELECT c.* FROM warehouse_checkpoints c JOIN run USING (export_id)),"
            " renamed AS (UPDATE warehouse_checkpoints SET name = $3 WHERE id ="
            "  (SELECT id FROM own WHERE address = $4 AND name <> ALL ($5::text[])"
            "   ORDER BY floor DESC LIMIT 1) AND NOT EXISTS (SELECT FROM own WHERE name = $3))"
            "SELECT FROM run",
            NULL, NULL, name, address, names),
        (Gain){0}, error);
}
