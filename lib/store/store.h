/* How statements on our own tables are run. For the files of this folder; others call those. */
#pragma once
#include "base/json.h"
#include "postgres/pool.h"

/* Marks a transaction as one that writes no source row, so that it holds no horizon back. */
#define HARMLESS_LOCK_KEY "1164142703"
#define DECLARE_HARMLESS "pg_advisory_xact_lock_shared(" HARMLESS_LOCK_KEY ", 1)"

/* Runs the statements as one durable transaction, in one round trip and in bounded time, whatever
 * the role's defaults. Each sees what others committed before it. Returns the last one's result. */
PGresult *store_batch(Pool *pool, const Statement *statements, size_t count, GError **error);
PGresult *store_query(Pool *pool, const Statement *statement, GError **error);
/* store_query() for a statement that writes to a source table. */
PGresult *store_write_source(Pool *pool, const Statement *statement, GError **error);

/* The json in a result, or NULL for NULL. The caller owns it. */
cJSON *store_json(const PGresult *result, int row, int column);
/* False, with ERROR_NOT_FOUND, unless `id` is a UUID. Call it before casting `id` to one. */
MUST_CHECK bool store_check_id(const char *id, GError **error);
/* False, with the same error, if `result` has no row; also if it is NULL, whose error stands. */
MUST_CHECK bool store_found(const PGresult *result, const char *id, GError **error);
/* The 409 for an export whose running report is `report`. Always returns false. */
bool store_conflict(const cJSON *report, GError **error);

/* Whether Postgres answers, within a few seconds. */
MUST_CHECK bool store_ping(Pool *pool, GError **error);
