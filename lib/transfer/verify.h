/* Compares a transfer's two ends day by day, by their keys. It needs a source that has
 * checksum_days and a destination that has a comparer. docs/verify.md explains the figures. */
#pragma once
#include "transfer/transfer.h"

/* Makes the transfer read only its key and time, and opens the source. Returns the range to compare
 * in `range`, from what was asked for: `from` may be INSTANT_MIN, and `to` INSTANT_MAX. */
MUST_CHECK bool transfer_open_verify(Transfer *transfer, const Checkpoint *checkpoint, Instant from,
                                     Instant to, TimeRange *range, GError **error);
/* After that: adds the figures, `ok`, `days` and `remove_repeats` to the object `findings`. */
MUST_CHECK bool transfer_verify(const Transfer *transfer, const Checkpoint *checkpoint,
                                TimeRange range, cJSON *findings, GError **error);

/* Adds to the open source a slice for each day that differs. Returns the keys that the destination
 * has on those days, for the caller to free. */
Holdings *transfer_plan_repair(const Transfer *transfer, TimeRange range, GError **error);
