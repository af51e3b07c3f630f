/* The rows of BigQuery queries that all have the same columns, several queries at a time. */
#pragma once
#include "google/google.h"
#include "source/source.h"

/* A slice for each of `sqls`: one at least, ended by NULL. Opening runs the first, to learn the
 * columns; in a check it is only tried, which is free. Rows come in FORM_VALUES, with every column.
 * Borrows everything. `location` may be NULL. */
Source *bigquery_source_new(Task *task, Google *google, const char *project, const char *location,
                            char *const *sqls);
