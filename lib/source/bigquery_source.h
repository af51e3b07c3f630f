/* The rows of BigQuery queries that all have the same columns, several queries at a time. */
#pragma once
#include "google/google.h"
#include "source/source.h"

/* A slice for each of `sqls`: one at least, ended by NULL. Runs the first, to learn the columns.
 * Borrows everything. `location` may be NULL. */
Source *bigquery_source_open(Google *google, const char *project, const char *location,
                             char *const *sqls, Stop *stop, GError **error);
