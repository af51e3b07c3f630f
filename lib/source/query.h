/* The rows of an operator's SELECT on a Postgres route. */
#pragma once
#include "source/source.h"

/* Everything is borrowed. */
typedef struct {
    Pool *pool;
    char **names;       /* to give the columns, in the SELECT's order; NULL for their own */
    const char *ts_col; /* the column with a row's time, as SQL spells it; NULL for none */
} QueryLayout;

/* A slice for each of `sqls`: one at least, ended by NULL, all with the same columns. Borrows
 * everything. */
Source *query_source_new(Task *task, const QueryLayout *layout, char *const *sqls);

/* For another source that reads such a SELECT: connects, describes it into `select`, and chooses
 * the source's columns. */
MUST_CHECK bool query_describe(Source *source, Select *select, const QueryLayout *layout,
                               const char *sql, const ReadRequest *request,
                               PooledConnection *connection, GError **error);
