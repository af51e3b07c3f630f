/* Appends rows to a BigQuery table: streamed through Stado, or by load jobs straight to Google. */
#pragma once
#include "destination/bigquery/stado.h"

/* Copies the two structs, and borrows what they point to. */
Destination *bigquery_destination_new(Task *task, const BigQueryClients *clients,
                                      const BigQueryOptions *options);
