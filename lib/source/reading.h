/* The transaction in which a source is read. */
#pragma once
#include "postgres/pool.h"

/* Borrows a connection and begins a read-only transaction in which no default of the role or the
 * database can hide a row, bend a value or cut a long read short. `settings` is further SET LOCAL
 * statements, or "". Returning the loan ends it. */
MUST_CHECK bool reading_begin(Pool *pool, const char *settings, Stop *stop,
                              PooledConnection *connection, GError **error);
