/* The rows of a query that have changed since the checkpoint's floor, oldest first. The query is
 * run again and again, a slice each time, and no row comes twice. docs/jobs.md gives the rules. */
#pragma once
#include "source/query.h"

#define LAST_VALUE "last_value_ts"
#define LAST_VALUE_PLACEHOLDER "{{" LAST_VALUE "}}"

typedef struct {
    int64_t rows; /* 0 if the query shows none */
    bool with_ties;
} Limit;

/* Borrows everything. `layout` has a ts_col, and `sql` has LAST_VALUE_PLACEHOLDER wherever the
 * timestamp goes. `late` is how much older than its transaction a row's time may be. */
Source *changes_source_new(Task *task, const QueryLayout *layout, const char *sql, Limit limit,
                           int64_t late);

/* The floor that it was opened at, as SQL gets it; NULL if it was not. Borrowed. */
const char *changes_first_value(const Source *source);
