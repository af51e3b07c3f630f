/* Counts a table's rows day by day in Postgres and in BigQuery, from their ids and times alone. */
#pragma once
#include "google/google.h"
#include "google/names.h"
#include "source/table.h"
#include "store/run.h"

typedef struct {
    int64_t rows, ids; /* `ids` are distinct */
    char checksum[48]; /* of the ids, in any order */
} Count;

typedef struct {
    Instant start; /* midnight, UTC */
    Count source, warehouse;
} Day;

/* The caller fills in the first part, all borrowed, and starts the rest as 0. */
typedef struct {
    const Table *table;
    Google *google;
    TableName name;
    const cJSON *resource; /* of the BigQuery table; NULL if there is none, which counts as empty */
    Span *span;            /* its bytes_billed grows with each query */

    GArray *days; /* of Day, in order: those with a row on either side */
    DigestSet
        *present; /* the ids that BigQuery has on the days that differ, once they are needed */
} Census;

MUST_CHECK bool census_take(Census *census, Stop *stop, GError **error);
void census_clear(Census *census);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Census, census_clear)

bool day_agrees(const Day *day);
/* The table's slice for a day that differs. It borrows `present`. */
Slice *census_slice(Census *census, const Day *day, Stop *stop, GError **error);
/* BigQuery SQL that leaves one row of each id on each of `days`, an array of Day. The caller owns
 * it. */
char *census_remove_repeats(const Census *census, const GArray *days);
