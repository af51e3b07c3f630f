/* Finds a time at or before which no row can still appear (see docs/guarantees.md).
 *
 * A *mark* is the database's time and the transactions open then. Once they have all ended, every
 * transaction that began before that time is over. Marks are a JSON array, kept between runs. */
#pragma once
#include "base/json.h"
#include "format/columns.h"
#include "postgres/pg.h"

typedef struct {
    Instant now;     /* by the database's clock */
    Instant cleared; /* the newest mark whose transactions have all ended, or INSTANT_MIN */
    Instant held;    /* the oldest mark that is still held, or INSTANT_MAX */
    int holder;      /* a pid that holds it; 0 for a prepared transaction */
} Marks;

/* Brings `stored` up to date, after adding a mark if `take_one`. What it finds holds for snapshots
 * taken after it returns. */
MUST_CHECK bool marks_update(Pg *pg, cJSON *stored, bool take_one, Marks *marks, GError **error);
/* A sentence if a transaction has held a mark for over an hour, else NULL. The caller owns it. */
char *marks_warning(const Marks *marks);

/* The horizon in the terms of a time column, for rows stamped up to `late` before their
 * transaction began. A column without a zone could be in any. */
Instant horizon_for(const Marks *marks, int64_t late, const Column *time);
/* The greatest value that such a column can have been given by the moment `now`. */
Instant latest_stamp(Instant now, const Column *time);
