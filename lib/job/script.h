/* What a runsql's script does, as far as its words tell. Each takes SQL without comments. */
#pragma once
#include <stdbool.h>

/* The script for running in a transaction that the caller commits: as it is, or without the COMMIT
 * that closes its own BEGIN. NULL if it has other ideas about transactions. The caller owns it. */
char *script_without_commit(const char *script);
/* Whether it only tidies up, as VACUUM does, and so changes no row. */
bool script_is_upkeep(const char *script);
/* Whether rows that an earlier run left in a table may be gone after it. */
bool script_may_empty_tables(const char *script);
