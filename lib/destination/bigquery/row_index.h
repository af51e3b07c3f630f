/* Which row lies where in a load job's data, since BigQuery names a bad row only by its position.
 * It is kept in a scratch file, as a job has millions. One thread at a time. */
#pragma once
#include "destination/destination.h"

typedef struct RowIndex RowIndex;

RowIndex *row_index_new(GError **error);
void row_index_free(RowIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowIndex, row_index_free)

/* Rows `first` to `end` of the page come next in the data. */
MUST_CHECK bool row_index_add(RowIndex *index, const Page *page, size_t first, size_t end,
                              GError **error);
/* Adds to `refusals` each row that the array `errors`, a job's status.errors, points at. */
MUST_CHECK bool row_index_blame(RowIndex *index, const cJSON *errors, GPtrArray *refusals,
                                GError **error);
