/* A BigQuery result as rows of FORM_VALUES, like a Postgres query's, for an encoder of
 * DIALECT_FILE. What JSON shows as a plain string is a text column. All else is a json column that
 * holds the value as a file shows it: numbers with every digit, timestamps in UTC, records and
 * arrays nested. */
#pragma once
#include "format/columns.h"
#include "google/query.h"

/* `fields` is a schema's array. The caller owns the result. */
Columns *bigquery_columns(const cJSON *fields);
/* Hands over each row. Fails unless as many came as BigQuery says there are. */
MUST_CHECK bool bigquery_read(Query *query, RowHandler handle, void *context, Stop *stop,
                              GError **error);
/* The same for one page's `rows`, which it adds to `count`. */
MUST_CHECK bool bigquery_read_page(const cJSON *fields, Bytes rows, RowHandler handle,
                                   void *context, int64_t *count, GError **error);
