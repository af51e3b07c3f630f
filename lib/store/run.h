/* A run in progress: its hold on the export, its counts and warnings, and the writes that only the
 * holder may make. Any thread of the run may call. */
#pragma once
#include "base/monitor.h"
#include "store/exports.h"

#include <stdatomic.h>

typedef enum {
    RUN_LOAD,   /* what is new since the last run */
    RUN_RETRY,  /* the rows that were set aside */
    RUN_REPAIR, /* the rows that the destination lacks */
} RunKind;

/* The times that a verify or a repair covers, after < time <= through, and what it has cost. */
typedef struct {
    Instant after, through;
    _Atomic int64_t bytes_billed;
} Span;

typedef struct {
    const char *export_id;
    RunKind kind;
    bool by_cron;   /* claim it only if it is due, and audit it */
    int64_t queued; /* how long the cron's call has waited */
    Span *span;     /* for a repair; it must outlive the run's work */
} Claim;

enum { NOT_COUNTED = -1 };

typedef struct {
    Pool *store;
    Export *export;
    char *id;
    RunKind kind;
    Span *span;
    bool by_cron;
    Instant started_at; /* by the database's clock */
    Stop *stop;         /* requested on cancel, shutdown or a lapsed lease */
    /* These reach the report within a second. The last three start as NOT_COUNTED. */
    _Atomic int64_t source_rows, loaded_rows, resumed_rows, rejected_rows;
    _Atomic int64_t expected_rows, files, bytes;
    atomic_bool unsure; /* Stado may hold unrecorded pages, of this run or a failed one before */

    Monitor writing; /* one fenced write at a time */
    int64_t writes;
    Monitor monitor;
    GPtrArray *warnings;
    bool ascii_only; /* the database's encoding can't hold every character */
} Run;

/* Starts a report, and gives its JSON in `report` unless that is NULL. ERROR_CONFLICT if the export
 * is running, or is not due for the cron. The run's Stop follows `parent`. */
Run *run_claim(Pool *store, const Claim *claim, Stop *parent, cJSON **report, GError **error);
/* Ends the report, as done if `failure` is NULL, and returns it. The caller still frees `run`. */
cJSON *run_finish(Run *run, const GError *failure, GError **error);
/* A Run without a report, from which to look at an export's streams. It can't write. Its
 * resumed_rows are those that the next load would have. */
Run *run_watch(Pool *store, const char *export_id, Stop *parent, GError **error);
/* ERROR_CONFLICT if the export is running, or has run since `watch` began. */
MUST_CHECK bool run_check_idle(const Run *watch, GError **error);
void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

/* Adds a sentence to the report, once. */
void run_warn(Run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds to a count that starts as NOT_COUNTED. */
void run_count(_Atomic int64_t *count, int64_t more);

/* What follows is for the files of this folder. */

/* What one write adds to the counts. They move in memory only once it has committed. */
typedef struct {
    int64_t loaded, resumed, rejected;
} Gain;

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
#define FENCED                                                                                          \
    "WITH run AS (UPDATE warehouse_runs r SET last_write = ($2::jsonb ->> 'write')::int8," SET_PROGRESS \
    " WHERE id = $1 AND outcome = 'running' AND last_write <= ($2::jsonb ->> 'write')::int8"            \
    " RETURNING export_id)"

/* The fence takes $1 and $2, so the arguments are $3 onwards. */
#define FENCED_SQL(text, ...) SQL(FENCED text, NULL, NULL, __VA_ARGS__)

#define LEASE "20 seconds"
/* How long after asking for a lease its holder may start requests: less than it is given. */
#define LEASE_TRUSTED (18 * SECOND)

/* Ends the reports in the CTE `r` for their exports too. */
#define CLOSE_EXPORTS                                                                          \
    "closed AS (UPDATE warehouse_exports e SET"                                                \
    " exported_through = CASE WHEN r.kind = 'load' AND r.outcome = 'done' THEN r.through_time" \
    "  ELSE e.exported_through END,"                                                           \
    " last_success_at = CASE WHEN r.kind = 'load' AND r.outcome = 'done' THEN r.finished_at"   \
    "  ELSE e.last_success_at END,"                                                            \
    " failing = CASE WHEN r.kind = 'load' AND NOT (r.cancelled AND r.outcome = 'failed')"      \
    "  THEN r.outcome = 'failed' ELSE e.failing END,"                                          \
    " runs_done = e.runs_done + (r.outcome = 'done')::int,"                                    \
    " runs_failed = e.runs_failed + (r.outcome = 'failed')::int,"                              \
    " rows_loaded = e.rows_loaded + r.loaded_rows - r.resumed_rows"                            \
    " FROM r WHERE e.id = r.export_id)"

/* Adds the run's counts and warnings to the object `by_id`. */
void run_progress(Run *run, Gain gain, cJSON *by_id);
/* Notes that the lease was granted on a request made at the uptime() `asked_at`. */
void run_trust_lease(Run *run, int64_t asked_at);
/* Notes that the report is no longer running, and stops the run. */
void run_lose_lease(Run *run);
/* store_query(), tried again through an outage, so the statement must be safe to repeat. */
PGresult *run_query(Run *run, const Statement *statement, GError **error);
/* run_query() for a FENCED_SQL statement. ERROR_STOPPED if the report is no longer running. */
MUST_CHECK bool run_write(Run *run, Statement *statement, Gain gain, GError **error);
/* `message` without its marks, in characters that the database can hold. The caller owns it. */
char *run_storable(const Run *run, const char *message, bool with_quotes);
