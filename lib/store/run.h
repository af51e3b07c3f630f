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
/* `message` without its marks, in characters that the database can hold. The caller owns it. */
char *run_storable(const Run *run, const char *message, bool with_quotes);

/* What one write adds to the counts. They move in memory only once it has committed. */
typedef struct {
    int64_t loaded, resumed, rejected;
} Gain;
