#include "source/route_clock.h"

#include "postgres/horizon.h"

/* Most marks clear within milliseconds, and a query's one snapshot gains only by those that have.
 */
#define MARK_PATIENCE SECOND
#define MARK_PAUSE (20 * MILLISECOND)

/* A standby can't see its primary's transactions, only their ids as it replays them. So a mark is
 * the time of the last commit replayed, with the next id, which age() counts from; it clears once
 * no lower id is in progress. */
static const char REPLAYED[] =
    "SELECT statement_timestamp(), pg_last_xact_replay_timestamp(),"
    " pg_snapshot_xmin(s)::text::int8,"
    " pg_snapshot_xmax(s)::text::int8 + greatest(age(pg_snapshot_xmax(s)::xid), 0)"
    " FROM pg_current_snapshot() s";

static void clear_standby_mark(cJSON *stored, int64_t oldest_open)
{
    if (json_integer(stored, "next_id", INT64_MAX) > oldest_open)
        return;
    json_set_integer(stored, "cleared", json_integer(stored, "at", INSTANT_MIN));
    cJSON_DeleteItemFromObjectCaseSensitive(stored, "next_id");
}

static bool standby_update(Pg *pg, cJSON *stored, bool take_one, Marks *marks, GError **error)
{
    g_autoptr(PGresult) row = pg_query(pg, SQL(REPLAYED, NULL), error);
    if (row == NULL)
        return false;
    Instant replayed = pg_integer(row, 0, 1, INSTANT_MIN);
    int64_t oldest_open = pg_integer(row, 0, 2, 0);
    clear_standby_mark(stored, oldest_open);
    if (take_one && replayed != INSTANT_MIN && json_get(stored, "next_id") == NULL) {
        json_set_integer(stored, "at", replayed);
        json_set_integer(stored, "next_id", pg_integer(row, 0, 3, 0));
        clear_standby_mark(stored, oldest_open);
    }
    bool held = json_get(stored, "next_id") != NULL;
    /* The URL may lead to another standby by now, which is further behind. */
    *marks = (Marks){pg_integer(row, 0, 0, 0),
                     MIN(json_integer(stored, "cleared", INSTANT_MIN), replayed),
                     .held = held ? json_integer(stored, "at", INSTANT_MAX) : INSTANT_MAX};
    return true;
}

static bool take_mark(Pg *pg, Stream *stream, Marks *marks, GError **error)
{
    g_autoptr(PGresult) role = pg_query(pg, SQL("SELECT pg_is_in_recovery()", NULL), error);
    if (role == NULL)
        return false;
    bool standby = pg_flag(role, 0, 0);
    const char *key = standby ? "standby_marks" : "marks";
    g_autoptr(cJSON) stored = stream_recall(stream, key);
    if (stored == NULL)
        stored = standby ? cJSON_CreateObject() : cJSON_CreateArray();

    int64_t deadline = uptime() + MARK_PATIENCE;
    for (bool first = true; first || (marks->held != INSTANT_MAX && uptime() < deadline);
         first = false) {
        if (!stop_sleep(stream->run->stop, first ? 0 : MARK_PAUSE, error) ||
            !(standby ? standby_update : marks_update)(pg, stored, first, marks, error))
            return false;
    }
    stream_remember(stream, key, g_steal_pointer(&stored));
    g_autofree char *warning = standby ? NULL : marks_warning(marks);
    if (warning != NULL)
        run_warn(stream->run, "%s", warning);
    return true;
}

/* The horizon is the least wall-clock time that is yet to come, which is below the present one just
 * before clocks go back. Many writers stamp UTC whatever the zone, so that is allowed for too. */
static const char ON_THE_WALL[] =
    "SELECT n::timestamp, greatest(n::timestamp, n AT TIME ZONE 'UTC'),"
    " least(h::timestamp, (h + interval '3 hours')::timestamp - interval '3 hours',"
    "  h AT TIME ZONE 'UTC') - $3::int * interval '1 day'"
    " FROM CAST($1 AS timestamptz) n, CAST($2 AS timestamptz) h";

bool route_clock_read(Pg *pg, Stream *stream, TypeId type, int64_t late, RouteClock *clock,
                      GError **error)
{
    Marks marks = {0};
    if (!take_mark(pg, stream, &marks, error))
        return false;
    *clock =
        (RouteClock){marks.now, marks.now,
                     horizon_for(&marks, late, &(Column){.type = column_type(TYPE_TIMESTAMPTZ)})};
    if (type == TYPE_TIMESTAMPTZ)
        return true;
    g_autoptr(PGresult) wall =
        pg_query(pg,
                 SQL(ON_THE_WALL, instant_text(clock->now).text, instant_text(clock->horizon).text,
                     type == TYPE_DATE ? "1" : "0"),
                 error);
    if (wall != NULL)
        *clock = (RouteClock){pg_integer(wall, 0, 0, 0), pg_integer(wall, 0, 1, 0),
                              pg_integer(wall, 0, 2, 0)};
    return wall != NULL;
}

/* Postgres's own text has the offset and the era, but drops a fraction's closing zeros. */
#define SPELLING(type)                                                                           \
    "SELECT regexp_replace(t::text, '^[^ ]+ [0-9:.]+', to_char(t, 'YYYY-MM-DD HH24:MI:SS.US'))," \
    " (extract(epoch FROM t::timestamp::" type " - t) * 1000000)::int8 FROM CAST($1 AS " type    \
    ") t"

char *route_clock_spell(Pg *pg, TypeId type, Instant time, int64_t *repeat, GError **error)
{
    const char *sql = type == TYPE_TIMESTAMPTZ ? SPELLING("timestamptz") : SPELLING("timestamp");
    g_autoptr(PGresult) row = pg_query(pg, SQL(sql, instant_text(time).text), error);
    *repeat = row != NULL ? pg_integer(row, 0, 1, 0) : 0;
    return row != NULL ? g_strdup(pg_text(row, 0, 0)) : NULL;
}
