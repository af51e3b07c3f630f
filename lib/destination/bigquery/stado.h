/* Streams pages into BigQuery through Stado's google.bigquery.insert. */
#pragma once
#include "destination/bigquery/table.h"

/* The gateway, shared by every run so that all know its body cap. Copies its arguments. */
Stado *stado_new(const char *base_url, const char *token);
void stado_free(Stado *stado);

/* Sends a request without rows, to see that Stado is there and takes the token. */
MUST_CHECK bool stado_probe(const Stado *stado, Stop *stop, GError **error);

/* Borrows both. */
Sink *stado_sink_new(const BigQueryTable *table, const Columns *columns);
