/* How statements on our own tables are run. For the files of this folder; others call those. */
#pragma once
#include "base/json.h"
#include "base/pool.h"

/* Marks a transaction as one that writes no source row, so that it holds no horizon back. */
#define HARMLESS_LOCK_KEY "1164142703"
#define DECLARE_HARMLESS "pg_advisory_xact_lock_shared(" HARMLESS_LOCK_KEY ", 1)"

/* A timestamptz as the API spells it. */
#define API_TIME(value) \
    "to_char((" value ") AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SS.US\"Z\"')"

/* The report in the warehouse_runs row `r`, as json. */
/* clang-format off */
#define REPORT_JSON                                                                                \
    "json_build_object('id', r.id, 'export_id', r.export_id, 'kind', r.kind,"                      \
    " 'started_at', " API_TIME("r.started_at") ", 'from_time', " API_TIME("r.from_time") ","       \
    " 'through_time', " API_TIME("r.through_time") ", 'source_rows', r.source_rows,"               \
    " 'loaded_rows', r.loaded_rows, 'resumed_rows', r.resumed_rows,"                               \
    " 'rejected_rows', r.rejected_rows, 'expected_rows', r.expected_rows, 'files', r.files,"       \
    " 'bytes', r.bytes, 'outcome', r.outcome, 'finished_at', " API_TIME("r.finished_at") ","       \
    " 'error', r.error, 'warnings', r.warnings)"
/* clang-format on */
/* The same as jsonb, without what its error quotes. */
#define REPORT_WITHOUT_QUOTES \
    "(" REPORT_JSON "::jsonb || jsonb_build_object('error', r.error_summary))"

/* Joins each warehouse_exports row `e` to its newest report `r` and its newest load `l`. */
#define WITH_NEWEST_RUN                                                               \
    " LEFT JOIN LATERAL (SELECT * FROM warehouse_runs WHERE export_id = e.id"         \
    "  ORDER BY started_at DESC, id DESC LIMIT 1) r ON true"                          \
    " LEFT JOIN LATERAL (SELECT started_at - queued AS called_at FROM warehouse_runs" \
    "  WHERE export_id = e.id AND kind = 'load' ORDER BY started_at DESC LIMIT 1) l ON true "

/* When `e` is next due. In whole minutes, or an hourly call that comes a second early would miss an
 * hourly export. */
#define NEXT_DUE_AT                                                                          \
    "coalesce(date_trunc('minute', l.called_at, 'UTC') + e.every_hours * interval '1 hour'," \
    " e.created_at)"
#define IS_DUE "(NOT e.paused AND (l.called_at IS NULL OR " NEXT_DUE_AT " <= clock_timestamp()))"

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
