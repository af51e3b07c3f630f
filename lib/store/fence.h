/* The writes that only a run's holder may make, and its lease. For the files of this folder. */
#pragma once
#include "store/run.h"

/* Sets the report `r` from $2, which is made by run_progress(). No late write can
 * lower what an earlier one recorded. */
#define SET_PROGRESS                                                                               \
    "(source_rows, loaded_rows, resumed_rows, rejected_rows, expected_rows, files, bytes,"         \
    " warnings, unsure) = (SELECT greatest(n.source_rows, r.loaded_rows + r.rejected_rows),"       \
    "  greatest(n.loaded_rows, r.loaded_rows), greatest(n.resumed_rows, r.resumed_rows),"          \
    "  greatest(n.rejected_rows, r.rejected_rows), n.expected_rows, n.files, n.bytes, n.warnings," \
    "  n.unsure FROM jsonb_populate_record(NULL::warehouse_runs, $2::jsonb -> r.id::text) n)"

/* Starts a statement for run_write(). Updating the report, not just reading it, is what makes the
 * write wait for whoever is ending the run, and then do nothing; so does one that a later write has
 * overtaken. Every other part of the statement must depend on `run`, and its result must have a row
 * only if `run` has. */
#define FENCED                                                                          \
    "WITH run AS (UPDATE warehouse_runs r SET " SET_PROGRESS ","                        \
    " last_write = ($2::jsonb ->> 'write')::int8 WHERE id = $1 AND outcome = 'running'" \
    " AND last_write <= ($2::jsonb ->> 'write')::int8 RETURNING export_id)"

/* The fence takes $1 and $2, so the arguments are $3 onwards. */
#define FENCED_SQL(text, ...) SQL(FENCED text, NULL, NULL, __VA_ARGS__)

#define LEASE "20 seconds"
/* How long after asking for a lease its holder may start requests: less than it is given. */
#define LEASE_TRUSTED (18 * SECOND)

/* Adds the run's counts and warnings to the object `by_id`. */
void run_progress(Run *run, Gain gain, cJSON *by_id);
/* Notes that the lease was granted on a request made at the uptime() `asked_at`. */
void run_trust_lease(Run *run, int64_t asked_at);
/* Notes that the report is no longer running, and stops the run. */
void run_lose_lease(Run *run);
/* store_query(), tried again through an outage, so the statement must be safe to repeat. */
PGresult *run_query(Run *run, const Statement *statement, GError **error);
/* run_query() with the run's id as $1 and its progress as $2. */
PGresult *run_query_with_progress(Run *run, Statement *statement, Gain gain, GError **error);
/* run_query() for a FENCED_SQL statement. ERROR_STOPPED if the report is no longer running. */
MUST_CHECK bool run_write(Run *run, Statement *statement, Gain gain, GError **error);
