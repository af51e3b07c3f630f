#include "source/changes.h"

#include "base/spool.h"
#include "source/route_clock.h"

/* A year before 0001-01-01, which some languages write for a time that was never set. */
#define BEFORE_ANY_TIME (-730485 * DAY)
#define BEFORE_ANY_TIME_TEXT "0001-01-01 00:00:00.000000 BC"
#define NEAR_NOW (2 * MINUTE)

typedef struct {
    Source base;
    ChangesPlan plan;
    TypeId type;
    RouteClock clock;
    char *first_value;
    Instant reached_before; /* the newest real time of the last run */

    /* A LIMIT may cut the rows of a pass's newest time short. So those of each time are held until
     * a later one shows, and the next pass reads the last again. Every time below is one that a
     * row had: the query might round any other up, over rows that it has yet to give. */
    Held held;
    Instant newest;                  /* the time of the held rows */
    Instant start;                   /* what the query is given: `through`, or else `newest` */
    Instant through;                 /* every row up to it has been handed over */
    _Atomic Instant safe;            /* the same, but not beyond the horizon */
    Instant newest_real;             /* of a row that is not from the future */
    int64_t passes, rows, most_rows; /* of this pass, and of any before it */
    bool carried;                    /* the held rows are the last pass's */
    bool finished, unordered;
} Changes;

typedef struct {
    Changes *changes;
    Instant after; /* earlier passes have had the rows up to here */
    CopyHandler handle;
    void *context;
    Instant first, last; /* the times of its rows */
} Pass;

static char *sql_with(const char *sql, const char *value)
{
    GString *text = g_string_new(sql);
    g_string_replace(text, LAST_VALUE_PLACEHOLDER, value, 0);
    return g_string_free(text, false);
}

char *changes_first_sql(const char *sql)
{
    return sql_with(sql, BEFORE_ANY_TIME_TEXT);
}

/* A cast to timestamp drops the offset, and Postgres then takes an hour that comes twice for the
 * second. For a value in the first, such casts become timestamptz; and where no LIMIT makes that
 * costly, the value goes back to before that hour, which is safe however it is used. */
static char *sql_after(const Changes *changes, Pg *pg, Instant after, GError **error)
{
    int64_t repeat = 0;
    after = MAX(after, BEFORE_ANY_TIME);
    g_autofree char *value = route_clock_spell(pg, changes->type, after, &repeat, error);
    if (value == NULL || repeat <= 0)
        return value != NULL ? sql_with(changes->plan.sql, value) : NULL;
    if (changes->plan.limit.rows == 0)
        return sql_after(changes, pg, after - repeat, error);
#define QUOTED "'\\Q" LAST_VALUE_PLACEHOLDER "\\E'"
#define ZONELESS "timestamp\\b(?:\\s*\\(6\\))?+(?!\\s+with\\s)(?:\\s+without\\s+time\\s+zone)?"
    g_autoptr(GRegex) cast =
        g_regex_new(QUOTED "\\s*(?:::|AS)\\s*\\K" ZONELESS "|\\b" ZONELESS "(?=\\s*" QUOTED ")",
                    G_REGEX_CASELESS, 0, NULL);
    g_autofree char *zoned =
        g_regex_replace_literal(cast, changes->plan.sql, -1, 0, "timestamptz", 0, NULL);
    return sql_with(zoned, value);
}

/* Takes the stamp off the front of a row. False if it is NULL. */
static bool take_stamp(Form form, Bytes *row, Instant *time)
{
    enum { HEX_START = 3, HEX_END = HEX_START + 16, TUPLE_START = 2 + 4, TUPLE_END = 2 + 4 + 8 };
    size_t taken = form == FORM_TEXT ? HEX_END + 1 : TUPLE_END;
    if (row->size < taken || (form == FORM_TEXT ? row->data[1] == 'N' : row->data[2] != 0))
        return false;
    uint64_t bits = 0;
    for (size_t i = HEX_START; form == FORM_TEXT && i < HEX_END; i++)
        bits = bits << 4 | (uint64_t)g_ascii_xdigit_value(row->data[i]);
    *time = form == FORM_TEXT ? (Instant)bits : read_int64(row->data + TUPLE_START);
    *time = MAX(*time, INSTANT_EARLIEST + 1);
    *row = (Bytes){row->data + taken, row->size - taken};
    return true;
}

static bool release(Pass *pass, bool complete, GError **error)
{
    Changes *changes = pass->changes;
    if (changes->newest <= changes->clock.latest && changes->newest > changes->newest_real)
        changes->newest_real = changes->newest;
    if (!held_release(&changes->held, pass->handle, pass->context, error))
        return false;
    if (complete && changes->newest > changes->through) {
        changes->through = changes->newest;
        if (changes->through <= changes->clock.horizon)
            atomic_store_explicit(&changes->safe, changes->through, memory_order_release);
    }
    return true;
}

static bool limit_is_too_low(const Changes *changes, int64_t limit, GError **error)
{
    return error_set(error, ERROR_FAILED,
                     "the rows of one timestamp, %s, fill the query's LIMIT of %s, so the rest "
                     "can't be reached; raise the LIMIT or remove it",
                     instant_text(changes->newest).text, digits(limit).text);
}

/* The pass has come to `time`. Carried rows give way to their second reading, if there is one. */
static bool move_on(Pass *pass, Instant time, GError **error)
{
    Changes *changes = pass->changes;
    if (changes->carried && time <= changes->newest)
        held_clear(&changes->held);
    else if (changes->carried && changes->start == changes->newest)
        return limit_is_too_low(changes, changes->most_rows, error);
    else if (!release(pass, true, error))
        return false;
    changes->carried = false;
    return true;
}

static bool take_row(void *context, Bytes row, GError **error)
{
    Pass *pass = context;
    Changes *changes = pass->changes;
    const Select *query = changes->plan.query;
    Instant time = 0;
    changes->rows++;
    if (!take_stamp(query->form, &row, &time))
        return error_set(error, ERROR_FAILED,
                         "row %s of the result has a NULL timestamp in ts_col; give it one, or "
                         "leave such rows out",
                         digits(changes->rows).text);
    if (time < pass->last) {
        changes->unordered = true;
        return error_set(
            error, ERROR_FAILED,
            "row %s of the result is out of order: its timestamp is older than the one "
            "before. End the query with ORDER BY the ts_col, oldest first",
            digits(changes->rows).text);
    }
    pass->first = MIN(pass->first, time);
    bool later = time > pass->last;
    pass->last = time;
    if (time <= pass->after)
        return true;
    if (later && !move_on(pass, time, error))
        return false;
    changes->newest = time;
    uint16_t fields = htobe16((uint16_t)query->kept);
    Bytes head = {(const char *)&fields, query->form == FORM_TEXT ? 0 : sizeof fields};
    return held_add(&changes->held, head, row, error);
}

/* Whether a later start shows further rows: the sign of a limit that the text does not spell out.
 * Both are asked of one snapshot, and no row is taken from the answer. */
static bool hides_rows(const Changes *changes, Pg *pg, const char *sql, bool *hides, GError **error)
{
    Instant step = changes->start < changes->newest ? 0 : changes->type == TYPE_DATE ? DAY : 1;
    g_autofree char *later = sql_after(changes, pg, changes->newest + step, error);
    if (later == NULL)
        return false;
    g_autofree char *before = select_newest(changes->plan.query, sql);
    g_autofree char *after = select_newest(changes->plan.query, later);
    g_autofree char *both = g_strdup_printf("SELECT ((%s) < (%s)) IS TRUE", before, after);
    g_autoptr(PGresult) answer = pg_query(pg, SQL(both, NULL), error);
    *hides = answer != NULL && pg_flag(answer, 0, 0);
    return answer != NULL;
}

static bool carry_on(Changes *changes, Instant start)
{
    changes->start = start;
    changes->carried = true;
    changes->finished = false;
    return true;
}

/* Decides about the rows of the pass's newest time, and whether another pass follows. */
static bool end_pass(Pass *pass, Pg *pg, const char *sql, GError **error)
{
    Changes *changes = pass->changes;
    Limit limit = changes->plan.limit;
    Instant start = changes->start, newest = pass->last;
    changes->finished = true;
    if (changes->rows == 0 || strstr(changes->plan.sql, LAST_VALUE_PLACEHOLDER) == NULL)
        return move_on(pass, INSTANT_MAX, error);
    if (newest > changes->clock.latest)
        return release(pass, false, error);

    bool full = limit.rows > 0 && changes->rows >= limit.rows;
    if (full && (newest <= start || (pass->first == newest && !limit.with_ties)))
        return limit_is_too_low(changes, changes->rows, error);
    if (newest <= pass->after)
        return move_on(pass, INSTANT_MAX, error);
    /* A run always gets further than the last, however recent the rows that it reads again. */
    if (newest >= changes->clock.now - NEAR_NOW && newest > changes->reached_before)
        return release(pass, false, error);
    if (limit.with_ties) {
        changes->finished = !full;
        changes->start = newest;
        return release(pass, true, error);
    }
    if (changes->through > start)
        return carry_on(changes, changes->through);

    /* Nothing but the newest time lies after the start. */
    bool cut = full, suspect = limit.rows > 0 || changes->rows >= changes->most_rows;
    if (!cut && suspect && !hides_rows(changes, pg, sql, &cut, error))
        return false;
    if (!cut)
        return release(pass, true, error);
    /* A query that gives rows from its start too, as with >=, can start at the newest itself. */
    return pass->first < newest && start < newest ? carry_on(changes, newest)
                                                  : limit_is_too_low(changes, changes->rows, error);
}

static bool read_slice(Source *base, Slice *slice, CopyHandler handle, void *context, Stop *stop,
                       GError **error)
{
    Changes *changes = (Changes *)base;
    const Select *query = changes->plan.query;
    /* What the first pass selects from before the saved time, the operator has asked for. */
    Pass pass = {changes,
                 changes->passes++ > 0 ? slice->after : INSTANT_MIN,
                 handle,
                 context,
                 .first = INSTANT_MAX,
                 .last = INSTANT_MIN};
    changes->most_rows = MAX(changes->most_rows, changes->rows);
    changes->rows = 0;
    g_auto(PooledConnection) connection = {0};
    if (!select_begin(query, stop, &connection, error) ||
        (slice->query = sql_after(changes, connection.pg, changes->start, error)) == NULL ||
        !select_copy(query, connection.pg, slice->query, take_row, &pass, error) ||
        !end_pass(&pass, connection.pg, slice->query, error))
        return false;
    slice->through = changes->safe;
    if (changes->finished)
        stream_remember_time(changes->plan.stream, "reached", changes->newest_real);
    return true;
}

static bool next_slice(Source *base, Slice **slice, Stop *stop G_GNUC_UNUSED,
                       GError **error G_GNUC_UNUSED)
{
    const Changes *changes = (const Changes *)base;
    if (changes->finished)
        return true;
    *slice = slice_new(NULL);
    (*slice)->after = changes->through;
    (*slice)->horizon = changes->clock.horizon;
    return true;
}

/* The values of several columns stand each after its length, so that no two keys look alike. */
static bool identify(Source *base, Row *row, GString *id, GError **error)
{
    const Changes *changes = (const Changes *)base;
    const GArray *keys = changes->plan.keys;
    row->time = changes->newest;
    for (guint i = 0; i < keys->len; i++) {
        size_t index = g_array_index(keys, size_t, i), start = id->len;
        const Column *column = &base->columns->at[index];
        if (row->fields[index].data == NULL || column->repeated)
            return error_set(
                error, ERROR_FAILED, "the row at %s has %s in %s, which is one of pkcols",
                instant_text(row->time).text, column->repeated ? "an array" : "NULL", column->name);
        column_append_plain(column, row->fields[index], id);
        if (i + 1 < keys->len) {
            char length[24];
            g_snprintf(length, sizeof length, "%zu:", id->len - start);
            g_string_append_c(g_string_insert(id, (gssize)start, length), ',');
        }
    }
    return true;
}

static void free_changes(Source *base)
{
    Changes *changes = (Changes *)base;
    held_clear(&changes->held);
    g_free(changes->first_value);
    g_free(changes);
}

static bool check_clock(const Changes *changes, GError **error)
{
    return changes->plan.saved <= changes->clock.latest ||
           error_set(error, ERROR_FAILED,
                     "the database's clock has gone back: it is %s, and rows through %s count as "
                     "read, so rows stamped between the two would be missed. Correct the clock or "
                     "wait it out, then give those rows a new timestamp",
                     instant_text(changes->clock.now).text, instant_text(changes->plan.saved).text);
}

static bool read_clock(Changes *changes, GError **error)
{
    const ChangesPlan *plan = &changes->plan;
    g_auto(PooledConnection) connection = {0};
    int64_t repeat = 0;
    return select_begin(plan->query, plan->stream->run->stop, &connection, error) &&
           route_clock_read(connection.pg, plan->stream, changes->type, plan->late, &changes->clock,
                            error) &&
           check_clock(changes, error) &&
           (changes->first_value =
                route_clock_spell(connection.pg, changes->type, MAX(plan->saved, BEFORE_ANY_TIME),
                                  &repeat, error)) != NULL;
}

Source *changes_open(const ChangesPlan *plan, GError **error)
{
    const Select *query = plan->query;
    Changes *changes = g_new(Changes, 1);
    *changes = (Changes){
        .base = {.columns = query->form == FORM_OPENED ? &query->opened : NULL,
                 .readers = 1,
                 .next = next_slice,
                 .read = read_slice,
                 .identify = identify,
                 .free = free_changes},
        .plan = *plan,
        .type = query->types[query->stamp],
        .reached_before = stream_recall_time(plan->stream, "reached"),
        .newest = INSTANT_MIN,
        .start = plan->saved,
        .through = plan->saved,
        .safe = plan->saved,
        .newest_real = plan->saved,
    };
    g_autoptr(Source) source = &changes->base;
    /* The mark is saved at once, as it serves the next run even if this one fails. */
    return read_clock(changes, error) && stream_save(plan->stream, error) ? g_steal_pointer(&source)
                                                                          : NULL;
}

const char *changes_first_value(const Source *source)
{
    return ((const Changes *)source)->first_value;
}

Instant changes_safe_value(const Source *source, Instant stored)
{
    const Changes *changes = (const Changes *)source;
    Instant safe = changes->safe;
    return MAX(MIN(stored, safe), changes->plan.saved);
}

Instant changes_settled(const Source *source)
{
    const RouteClock *clock = &((const Changes *)source)->clock;
    return MIN(clock->horizon, clock->now - NEAR_NOW - 1);
}

bool changes_were_unordered(const Source *source)
{
    return ((const Changes *)source)->unordered;
}
