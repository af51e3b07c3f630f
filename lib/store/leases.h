/* Keeps this server's runs alive, and ends those of servers that have died. */
#pragma once
#include "store/run.h"

/* Renews the lease of each Run in `runs` and saves its progress. Stops the ones that were
 * cancelled, or whose report another server has ended. */
MUST_CHECK bool leases_renew(Pool *pool, const GPtrArray *runs, GError **error);
/* Ends as failed every run whose lease has lapsed, except those in `own`, which end themselves.
 * Returns their reports as an array, for the caller to free. */
cJSON *leases_end_lapsed(Pool *pool, const GPtrArray *own, GError **error);
