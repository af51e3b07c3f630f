/* An export of one of Echo's tables: its loads, retries and repairs. */
#pragma once
#include "transfer/transfer.h"

MUST_CHECK bool table_export_run(const Loader *loader, Run *run, GError **error);

/* Borrows from `export`. */
Destination table_export_destination(const Export *export);
/* Fails, saying how to go on, if the export hashes columns and its key has gone or changed. */
MUST_CHECK bool check_hash_key(const Export *export, const char *hash_key, GError **error);
/* The BigQuery table in `*resource`, for the caller to free; NULL there if it does not exist. */
MUST_CHECK bool table_export_look(const Loader *loader, const Run *run, cJSON **resource,
                                  GError **error);
