/* Looks a table over for whatever would hide rows from a run, or make it slow. */
#pragma once
#include "source/table.h"

typedef struct {
    bool in_time_order;    /* an index gives the rows by time, so the range is cheap to cut */
    bool empty;            /* the table has no row at all */
    int64_t expected_rows; /* in the range, by the planner's guess */
    char *index_warning;   /* NULL if an index serves the time column */
    GPtrArray *warnings;   /* the other sentences, each with its cause and cure */
} Survey;

/* Surveys after < time <= through, where `through` is the latest time that a row should have by
 * now. Call it within table_begin(…, true, …). `survey` starts as {0}. */
MUST_CHECK bool survey_table(Survey *survey, Pg *pg, const Table *table, Instant after,
                             Instant through, GError **error);
void survey_clear(Survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)
