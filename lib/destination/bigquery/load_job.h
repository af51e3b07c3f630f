/* Loads pages straight into BigQuery, as few large load jobs that each commit whole or not at all.
 */
#pragma once
#include "destination/bigquery/bigquery.h"
#include "destination/destination.h"
#include "google/google.h"

/* Prepares the table, and fits `encoder`, which must be of DIALECT_LOAD, to it. Borrows everything.
 * `job_rows` is the most that one job takes. */
Sink *load_job_sink_new(Google *google, Stream *stream, const Destination *destination,
                        Encoder *encoder, int64_t job_rows, GError **error);

/* Finds out what became of the rows that an earlier try left pending, and records that. Nothing
 * else may be sent before, by either route. `google` may be NULL. Open the stream afresh
 * afterwards. */
MUST_CHECK bool load_job_settle(Google *google, Stream *stream, const TableName *table,
                                GError **error);
