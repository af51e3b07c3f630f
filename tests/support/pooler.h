/* PgBouncer in transaction mode, with fewer connections than the server may open. */
#pragma once
#include "tests/support/database.h"

/* Returns the URL that leads to `database` through it, until the test ends. */
const char *pooler_start(Database *database);
