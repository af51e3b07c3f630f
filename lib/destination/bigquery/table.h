/* The BigQuery table behind a load job: that it is there, is the one we have loaded, and fits. */
#pragma once
#include "destination/bigquery/bigquery.h"
#include "format/encoder.h"
#include "google/tables.h"
#include "store/checkpoint.h"

/* Adjusts `encoder` to the columns of `table`, and adds to the array `missing` the schema of each
 * source column that it lacks. Fails, naming the column, on one that can't hold its source's,
 * and on a missing one unless the table is managed. */
MUST_CHECK bool bigquery_table_fit(const Destination *destination, const cJSON *table,
                                   Encoder *encoder, cJSON *missing, GError **error);

/* The error for a missing table that is not managed, with its cure. Always returns false. */
bool bigquery_table_absent(const Destination *destination, const GError *cause, GError **error);

/* Whether rows were delivered to another table of this name. `table` is NULL if there is none. */
bool bigquery_table_replaced(Stream *stream, const cJSON *table);
/* A sentence if a first load would add to rows that are there already, else NULL. `stream` may be
 * NULL. The caller owns the result. */
char *bigquery_table_crowded(const Stream *stream, const cJSON *table);
/* Takes `table` as the one that holds what the stream has delivered. */
void bigquery_table_adopt(Stream *stream, const cJSON *table);
/* Reads the table, and fails if it has been replaced. A missing one that was never loaded gives
 * ERROR_NOT_FOUND. The caller owns the result. */
cJSON *bigquery_table_get(Google *google, const Destination *destination, Stream *stream,
                          GError **error);

/* All of the above: makes or widens the table if it is managed, and fits `encoder` to it. */
cJSON *bigquery_table_prepare(Google *google, const Destination *destination, Stream *stream,
                              Encoder *encoder, GError **error);
