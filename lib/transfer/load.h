/* Runs a transfer: delivers the rows that the run's kind asks for, each once. */
#pragma once
#include "transfer/transfer.h"

MUST_CHECK bool transfer_load(const Transfer *transfer, Run *run, GError **error);
/* For a destination that commits with its job, once that has succeeded: moves the checkpoint `name`
 * past what transfer_load() delivered. Until then, the next run would deliver it all again. */
MUST_CHECK bool transfer_commit(const char *name, Run *run, GError **error);
