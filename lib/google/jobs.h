/* BigQuery's load jobs, which append gzipped lines of JSON to a table that exists. */
#pragma once
#include "google/names.h"
#include "google/upload.h"

/* Borrowed. An id can be used once, whatever becomes of its job. */
typedef struct {
    TableName table;
    const char *id, *location;
} LoadJob;

/* The job comes to be with the upload's last byte. */
Upload *load_job_start(Google *google, const LoadJob *job, Stop *stop, GError **error);

/* The next two wait until the job is over and return its resource, for the caller to free. */

/* For a job that is known to exist. `resource`, which it takes, is the latest seen, or NULL. */
cJSON *load_job_await(Google *google, const LoadJob *job, cJSON *resource, Stop *stop,
                      GError **error);
/* For a job that may or may not exist. If it does not, its id is used up by one that loads nothing,
 * so that a frozen server can't finish the upload later. */
cJSON *load_job_resolve(Google *google, const LoadJob *job, Stop *stop, GError **error);

/* How many rows a finished job has added, or -1 if it does not say. */
int64_t load_job_rows(const cJSON *resource);
/* False, with the cause, if the finished job failed: ERROR_AGAIN if that cause is a transient one.
 */
MUST_CHECK bool load_job_check(const LoadJob *job, const cJSON *resource, GError **error);

/* What the id of each of our load jobs starts with. */
#define LOAD_JOB_PREFIX "echo_warehouse_"
/* Waits until none of our load jobs into the table is still running, whoever knows of it. */
MUST_CHECK bool load_jobs_await_all(Google *google, const TableName *table, Stop *stop,
                                    GError **error);
