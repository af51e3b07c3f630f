/* The rows of a query that have changed since a saved timestamp, oldest first. The query is run
 * again and again, a slice each time, and no row comes twice. docs/jobs.md gives the rules. */
#pragma once
#include "source/select.h"
#include "store/checkpoint.h"

#define LAST_VALUE "last_value_ts"
#define LAST_VALUE_PLACEHOLDER "{{" LAST_VALUE "}}"

typedef struct {
    int64_t rows; /* 0 if the query shows none */
    bool with_ties;
} Limit;

/* Everything is borrowed. */
typedef struct {
    const Select *query; /* with a stamp */
    const char *sql;     /* with LAST_VALUE_PLACEHOLDER wherever the timestamp goes */
    Limit limit;
    const GArray *keys; /* of size_t: the opened columns that make a row's id; may be empty */
    Stream *stream;
    Instant saved; /* INSTANT_MIN at first */
    int64_t late;
} ChangesPlan;

/* `sql` from before any real time. The caller owns it. */
char *changes_first_sql(const char *sql);
Source *changes_open(const ChangesPlan *plan, GError **error);

/* The saved timestamp as SQL gets it. Borrowed. */
const char *changes_first_value(const Source *source);
/* What may be saved once the rows through `stored`, a row's time, are safe. Any thread may call. */
Instant changes_safe_value(const Source *source, Instant stored);
/* After a whole read, no row up to this time is above the safe value. */
Instant changes_settled(const Source *source);
bool changes_were_unordered(const Source *source);
