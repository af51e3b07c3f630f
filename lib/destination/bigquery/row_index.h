/* Which row lies where in a load job's data, since BigQuery names a bad row only by its position.
 * A job has millions, so the index is a Spool. */
#pragma once
#include "base/json.h"
#include "destination/page.h"

/* Rows `first` to `end` of the page come next in the data. */
MUST_CHECK bool row_index_add(Spool *index, const Page *page, size_t first, size_t end,
                              GError **error);
/* Adds to `rejected` each row that the array `errors`, a job's status.errors, points at. */
MUST_CHECK bool row_index_blame(Spool *index, const cJSON *errors, GPtrArray *rejected,
                                GError **error);
