/* Rows into a table of the target, a batch to a transaction, replacing those with the same key. */
#pragma once
#include "destination/postgres/target.h"

/* Borrows `table`, whose key is checked. Rows are binary tuples, or else lines of text. */
Sink *upsert_sink_new(const TargetTable *table, bool binary);
/* After a commit of rows in time order: the newest row time that no later batch can have too. */
Instant upsert_whole_through(const Sink *sink);
