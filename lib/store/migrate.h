/* Brings the database up to the migrations compiled into this binary. */
#pragma once
#include "base/error.h"

/* All or nothing, and safe while other servers do the same. Refuses a database that is newer than
 * the binary, a standby, or older than Postgres 13. */
MUST_CHECK bool migrate(const char *database_url, GError **error);
