/* A run from its claim to its report. */
#pragma once
#include "run/services.h"

/* Does the run's work, ends its report and audits it. Returns the report, failed or done, for the
 * caller to free; NULL only if the report could not be ended. */
cJSON *perform(const Services *services, Run *run, GError **error);
