/* Runs what is due, the longest-waiting first. Calls may overlap, here and across servers. */
#pragma once
#include "run/runner.h"

/* With `wait`, returns {runs, skipped} once the due exports have finished; without, {due} at once.
 * The caller owns the result. */
cJSON *cron_call(Runner *runner, Pool *pool, bool wait, GError **error);
