/* Where publish runs its queries: BigQuery on route `bigquery`, else the route's Postgres. */
#pragma once
#include "job/action.h"

/* Start one as {0}. */
typedef struct {
    Pool *pool; /* NULL for BigQuery */
    Google *google;
    char *project; /* may be NULL for Postgres */
    const char *location;
    Stop *stop;
} Engine;

MUST_CHECK bool engine_open(Engine *engine, const Action *action, const Progress *progress,
                            GError **error);
void engine_clear(Engine *engine);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Engine, engine_clear)

/* The opened rows of some queries. Start one as {0}. */
typedef struct {
    Source *source;
    Select *select;
} Rows;

/* A slice for each of `sqls`, which it borrows: one at least, ended by NULL. */
MUST_CHECK bool engine_query(const Engine *engine, char *const *sqls, Rows *rows, GError **error);
void rows_clear(Rows *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rows, rows_clear)

/* The different values of the query's first column as text, in order. The caller owns them. */
char **engine_partitions(const Engine *engine, char *sql, GError **error);
