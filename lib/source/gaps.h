/* For a repair: a table's rows on the days on which BigQuery differs from it, within the run's
 * span. Each slice says which ids BigQuery has. */
#pragma once
#include "source/census.h"
#include "store/checkpoint.h"

/* Borrows everything but `resource`, which it takes (see Census). */
Source *gaps_open(Pool *pool, Stream *stream, Google *google, const TableName *name,
                  cJSON *resource, GError **error);
