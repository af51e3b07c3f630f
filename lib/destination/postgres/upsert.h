/* Rows into a table of the target, a batch to a transaction, replacing those with the same key. */
#pragma once
#include "destination/destination.h"
#include "destination/postgres/target.h"

/* Borrows everything. `name.columns` are for the source's, in their order. */
Destination *upsert_destination_new(Task *task, Pg *pg, TargetName name, char **pkcols);
