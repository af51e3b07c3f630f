/* Takes a run's steps up to its first row, and changes nothing. */
#pragma once
#include "transfer/transfer.h"

/* Notes in the task, which must be `checking`, all that a run would refuse or warn of, and what
 * could not be tried. What does not work is a finding; only an absent store is an error. */
MUST_CHECK bool transfer_check(const Transfer *transfer, Pool *store, GError **error);
/* The destination's part alone, where the source can't be tried. */
void transfer_check_blind(const Transfer *transfer);
