/* The one loader: readers turn a source's slices into pages, and senders take them to a sink, side
 * by side and in bounded memory. */
#pragma once
#include "transfer/pass.h"
#include "transfer/transfer.h"

/* Moves the rows of the open source to the sink, and keeps the checkpoint up.
 * Returns once every thread has ended. After the first failure no new page
 * starts, and those in flight settle and are recorded. */
MUST_CHECK bool pipeline_run(const Transfer *transfer, Checkpoint *checkpoint, Sink *sink,
                             Pass *pass, GError **error);
