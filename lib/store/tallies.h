/* The tallies of the days that a checkpoint's floor has passed. They are written with an Advance.
 */
#pragma once
#include "store/checkpoint.h"

/* An array of Tally for the days that lie in the range, wholly or partly. The caller owns it. */
GArray *tallies_read(const Checkpoint *checkpoint, TimeRange range, GError **error);
/* The source's snapshot from just before the day was tallied. The caller owns it. */
char *tallies_read_snapshot(const Checkpoint *checkpoint, Instant day, GError **error);
