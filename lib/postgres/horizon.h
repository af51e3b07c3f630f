/* Finds the horizon: a time at or before which no row can still appear (see docs/guarantees.md).
 *
 * A row carries the time at which its transaction began, and shows only once that commits. So we
 * take a *mark*: the database's time, and the transactions open then. When those have all ended the
 * mark is *cleared*, and every transaction that began before it is over.
 *
 * Say a writer begins at 09:58, and a run takes a mark at 10:00. The mark is held, so that run's
 * horizon is still the mark before. The run at 11:00 finds the writer gone and clears the 10:00
 * mark. It then takes a new one, which clears at once unless another writer is at work. */
#pragma once
#include "format/columns.h"
#include "postgres/pg.h"

/* Marks a transaction of ours as one that writes no source row, so that it holds no mark. */
#define HARMLESS_LOCK_KEY "1164142703"
#define DECLARE_HARMLESS "pg_advisory_xact_lock_shared(" HARMLESS_LOCK_KEY ", 1)"

/* Kept between runs. One held mark is enough, as no later one could clear before it. */
typedef struct {
    Instant cleared;    /* the newest mark that is; INSTANT_MIN for none */
    Instant held;       /* the mark that is not yet; INSTANT_MIN for none */
    char *held_by;      /* on a primary: its transactions' virtual ids, as a text[] literal */
    int64_t held_below; /* on a standby: the first transaction id that began after it */
    bool on_standby;
} Marks;

#define NO_MARKS ((Marks){.cleared = INSTANT_MIN, .held = INSTANT_MIN})
void marks_clear(Marks *marks);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Marks, marks_clear)

/* How the rows of a source get their time. */
typedef struct {
    TypeId type;  /* timestamptz, timestamp or date */
    int64_t late; /* how much older than its transaction a row's time may be */
    /* For a type without a zone: its times may be in any, and not just the connection's or UTC. */
    bool in_any_zone;
} Stamping;

/* In the terms of the time column. Times without a zone count as if they were in UTC. */
typedef struct {
    Instant now;
    Instant latest; /* a row with a later time is from the future */
    Instant horizon;
    Instant marked_at; /* `now` in the terms of the marks */
    int holder;        /* the pid that holds the mark; 0 for a prepared transaction */
} Clock;

/* Clears the held mark if it can, and then with `take_mark` takes a new one unless one is still
 * held. The horizon holds for snapshots that are taken after this returns. */
MUST_CHECK bool clock_read(Pg *pg, const Stamping *stamping, Marks *marks, bool take_mark,
                           Clock *clock, GError **error);
/* The greatest value that a time column of any zone can have been given by the moment `now`. */
Instant latest_stamp(Instant now, TypeId type);
