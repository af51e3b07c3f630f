/* How many rows a day has, and a sum of their keys: enough to notice that it has gained one.
 *
 * Readers tally every row of a load, so a key's part in the sum has to cost next to nothing. It is
 * the key's last 7 bytes as a number, modulo a prime. source/days.c has the same in SQL. */
#pragma once
#include "format/columns.h"

#define TALLY_MODULUS 2147483647

typedef struct {
    Instant day; /* midnight, UTC */
    int64_t rows, key_sum;
} Tally;

/* An infinite time is sent as BigQuery's first, so all before that day counts as in it. */
Instant day_of(Instant time);
/* The part of `range` that lies in the day. */
TimeRange day_within(Instant day, TimeRange range);
/* Appends to an array of TimeRange in order. Ranges that touch become one. */
void ranges_add(GArray *ranges, TimeRange range);

/* Whether Postgres spells the key as we do. If not, rows are only counted. */
bool tally_can_sum(const Columns *columns);
/* The tally of one row. With an empty key it is only counted. */
Tally tally_of(Bytes key, Instant time);

/* An array of Tally, which these keep in order with one for each day. */
GArray *tallies_new(void);
void tallies_add(GArray *tallies, Tally more);
void tallies_add_all(GArray *tallies, const GArray *more);
/* It has no rows if the array lacks the day. */
Tally tallies_find(const GArray *tallies, Instant day);
