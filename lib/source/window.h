/* The rows of a table between its stream's floor and the start of the run, in slices by time. */
#pragma once
#include "source/table.h"
#include "store/checkpoint.h"

/* Borrows `pool` and `stream`. `late` is how much older than its transaction a row's time may be.
 * Adds what it notices about the table to the run's warnings. */
Source *window_open(Pool *pool, Stream *stream, int64_t late, GError **error);

/* The state that a new export's stream starts with: a mark, so that a transaction which opens
 * before the first run can't hold the horizon back to the beginning of time. */
cJSON *window_first_state(Pool *pool, Stop *stop, GError **error);
