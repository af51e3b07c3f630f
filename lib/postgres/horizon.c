#include "postgres/horizon.h"

/* Any role can read pg_locks, while pg_stat_activity hides other roles' transactions. Every
 * transaction locks its own virtual id, and a prepared one its real id. The time is the statement's
 * start, so it comes first. Left out are those that can't write a row here: ours that say so, other
 * databases' and the system's.
 *
 * The last column is a holder of the mark whose transactions are $1. A prepared transaction that
 * outlived a restart has lost its virtual id, so it could be any of them. */
static const char ON_PRIMARY[] =
    "WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted),"
    " open AS (SELECT virtualtransaction AS id, max(pid) AS pid FROM locks"
    "  WHERE locktype IN ('virtualxid', 'transactionid', 'advisory') GROUP BY 1"
    "  HAVING bool_or(locktype <> 'advisory' AND mode = 'ExclusiveLock')"
    "   AND NOT bool_or(locktype = 'advisory' AND objsubid = 2"
    "    AND (classid, objid) = (" HARMLESS_LOCK_KEY ", 1))"
    "   AND NOT bool_or(locktype = 'transactionid' AND pid IS NULL AND transactionid = ANY (ARRAY("
    "    SELECT transaction FROM pg_prepared_xact() WHERE dbid <> (SELECT datid"
    "     FROM pg_stat_get_activity(pg_backend_pid()))))))"
    "SELECT statement_timestamp(), pg_is_in_recovery(), array_agg(id)::text,"
    " max(coalesce(pid, 0)) FILTER (WHERE id = ANY ($1) OR id LIKE '-1/%') FROM open"
    " WHERE pid IS DISTINCT FROM pg_backend_pid() AND NOT EXISTS ("
    "  SELECT FROM pg_stat_get_activity(open.pid) a WHERE open.pid IS NOT NULL AND (usesysid IS"
    "   NULL OR datid <> (SELECT datid FROM pg_stat_get_activity(pg_backend_pid()))))";

/* A standby can't see its primary's transactions, only their ids as it replays them. So a mark is
 * the time of the last commit replayed, with the next id, which age() counts from. It clears once
 * no lower id is in progress. */
static const char ON_STANDBY[] =
    "SELECT pg_last_xact_replay_timestamp(), pg_snapshot_xmin(s)::text::int8,"
    " pg_snapshot_xmax(s)::text::int8 + greatest(age(pg_snapshot_xmax(s)::xid), 0)"
    " FROM pg_current_snapshot() s";

/* Now, the latest time and the horizon as a wall clock shows them. The horizon is the least such
 * time that is yet to come, which is below the present one just before clocks go back. Many writers
 * stamp UTC whatever the zone, so that is allowed for too. */
static const char ON_THE_WALL[] =
    "SELECT n::timestamp, greatest(n::timestamp, n AT TIME ZONE 'UTC'),"
    " least(h::timestamp, (h + interval '3 hours')::timestamp - interval '3 hours',"
    "  h AT TIME ZONE 'UTC') FROM CAST($1 AS timestamptz) n, CAST($2 AS timestamptz) h";

void marks_clear(Marks *marks)
{
    g_free(marks->held_by);
    *marks = NO_MARKS;
}

/* Clears the held mark unless it `is_held`. Then, unless one is held, holds `fresh`, which may be
 * INSTANT_MIN for none, or clears it at once. Returns whether `fresh` is the held mark now. */
static bool move_marks(Marks *marks, bool is_held, Instant fresh, bool fresh_is_held)
{
    if (marks->held != INSTANT_MIN && is_held)
        return false;
    marks->cleared = MAX(marks->cleared, marks->held);
    marks->held = fresh_is_held ? fresh : INSTANT_MIN;
    if (!fresh_is_held)
        marks->cleared = MAX(marks->cleared, fresh);
    return marks->held != INSTANT_MIN;
}

static bool update_on_standby(Pg *pg, Marks *marks, bool take_mark, GError **error)
{
    g_autoptr(PGresult) row = pg_query(pg, SQL(ON_STANDBY, NULL), error);
    if (row == NULL)
        return false;
    Instant replayed = pg_integer(row, 0, 0, INSTANT_MIN);
    int64_t oldest_open = pg_integer(row, 0, 1, 0), next = pg_integer(row, 0, 2, 0);
    /* Ids never go back within one history, so the mark is from another and could never clear. */
    if (marks->held_below > next)
        marks->held = INSTANT_MIN;
    if (move_marks(marks, oldest_open < marks->held_below, take_mark ? replayed : INSTANT_MIN,
                   oldest_open < next))
        marks->held_below = next;
    /* The URL may lead to another standby by now, which is further behind. */
    marks->cleared = MIN(marks->cleared, replayed);
    return true;
}

static bool update_marks(Pg *pg, Marks *marks, bool take_mark, Clock *clock, GError **error)
{
    g_autoptr(PGresult) row =
        pg_query(pg, SQL(ON_PRIMARY, marks->held_by != NULL ? marks->held_by : "{}"), error);
    if (row == NULL)
        return false;
    *clock = (Clock){.now = pg_integer(row, 0, 0, 0), .holder = (int)pg_integer(row, 0, 3, -1)};
    clock->marked_at = clock->now;
    bool on_standby = pg_flag(row, 0, 1);
    const char *open = pg_text(row, 0, 2);

    /* Marks mean nothing to a server in the other role, nor once the clock is set back past them.
     */
    bool set_back = !on_standby && MAX(marks->cleared, marks->held) > clock->now;
    if (on_standby != marks->on_standby || set_back)
        marks_clear(marks);
    marks->on_standby = on_standby;
    if (on_standby)
        return update_on_standby(pg, marks, take_mark, error);
    if (move_marks(marks, clock->holder >= 0, take_mark ? clock->now : INSTANT_MIN, open != NULL)) {
        g_free(marks->held_by);
        marks->held_by = g_strdup(open);
    }
    return true;
}

Instant latest_stamp(Instant now, TypeId type)
{
    return type == TYPE_TIMESTAMPTZ ? now : now + 14 * HOUR; /* the zone furthest east */
}

/* INSTANT_MIN stays what it is. */
static Instant earlier_by(Instant time, int64_t interval)
{
    return time == INSTANT_MIN ? time : time - interval;
}

bool clock_read(Pg *pg, const Stamping *stamping, Marks *marks, bool take_mark, Clock *clock,
                GError **error)
{
    if (!update_marks(pg, marks, take_mark, clock, error))
        return false;
    clock->latest = latest_stamp(clock->now, stamping->type);
    /* The extra second: a transaction takes its time a moment before it takes its lock. */
    clock->horizon = earlier_by(marks->cleared, stamping->late + SECOND);
    if (stamping->type == TYPE_TIMESTAMPTZ)
        return true;

    if (stamping->in_any_zone) {
        clock->horizon = earlier_by(clock->horizon, 12 * HOUR); /* the zone furthest west */
    } else {
        g_autoptr(PGresult) wall = pg_query(
            pg, SQL(ON_THE_WALL, instant_text(clock->now).text, instant_text(clock->horizon).text),
            error);
        if (wall == NULL)
            return false;
        clock->now = pg_integer(wall, 0, 0, 0);
        clock->latest = pg_integer(wall, 0, 1, 0);
        clock->horizon = pg_integer(wall, 0, 2, 0);
    }
    /* A date stands for its midnight, and is still being given out until the next. */
    if (stamping->type == TYPE_DATE)
        clock->horizon = earlier_by(clock->horizon, DAY);
    return true;
}
