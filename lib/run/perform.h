/* A run from its claim to its report. */
#pragma once
#include "run/services.h"

/* Does the run's work, ends its report and audits it. Returns the report, failed or done, for the
 * caller to free; NULL only if the report could not be ended. */
cJSON *perform(const Services *services, Run *run, GError **error);

/* Fails, saying how to go on, if the export hashes columns and its key has gone or changed. */
MUST_CHECK bool check_hash_key(const Export *export, const char *hash_key, GError **error);
