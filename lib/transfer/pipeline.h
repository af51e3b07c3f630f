/* The one loader: readers turn a source's slices into pages, and senders take them to a sink, side
 * by side and in bounded memory. */
#pragma once
#include "transfer/ledger.h"

/* Everything is borrowed. */
typedef struct {
    Run *run; /* its source_rows and loaded_rows move as rows do */
    Source *source;
    Sink *sink;
    Ledger *ledger; /* optional: without one, every row goes and a bad row fails the load */
    /* Optional. Called after each commit. */
    bool (*committed)(void *context, GError **error);
    void *context;
} Load;

/* Returns once every thread has ended. After the first failure no new page starts, and those in
 * flight settle and are recorded. */
MUST_CHECK bool pipeline_run(const Load *load, GError **error);
