/* What a job's run notes about its work in the target. */
#pragma once
#include "store/run.h"

/* Waits until no other running report has any of these tables, and keeps them until the run ends.
 * They are taken at once, so two runs can't wait for each other. A lock in the target would have to
 * outlast a transaction, which fails behind a pooler. */
MUST_CHECK bool imports_take_tables(Run *run, char *const *tables, GError **error);
/* Makes `transaction` the location of the pending batch of the checkpoint `name`. */
MUST_CHECK bool imports_note_transaction(Run *run, const char *name, const char *transaction,
                                         GError **error);
/* Unless the export has a checkpoint `name`, gives that name to one of its checkpoints at `address`
 * whose own is no longer among `in_use`. */
MUST_CHECK bool imports_rename_checkpoint(Run *run, const char *name, const char *address,
                                          char *const *in_use, GError **error);
