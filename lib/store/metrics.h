/* The figures that are watched for each export. */
#pragma once
#include "base/json.h"
#include "postgres/pool.h"

/* An array with an object for each export, for the caller to free: its `id` and `status`, and each
 * figure as the text of a number, or null where it has none yet. */
cJSON *metrics_of_exports(Pool *pool, GError **error);
