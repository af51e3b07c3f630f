#include "source/window.h"

#include "postgres/horizon.h"
#include "source/survey.h"

enum { FIRST_SLICE_ROWS = 4096, FEWEST_ROWS = 64, MAX_ROWS = 100000, SLICE_BYTES = 32 << 20 };

typedef struct {
    Table table;
    Stream *stream;
    int64_t late;
    cJSON *stored_marks;
    Marks marks;
    Instant position, end;
    bool in_time_order;
} Window;

static bool update_marks(Window *window, Pg *pg, bool take_one, GError **error)
{
    if (!marks_update(pg, window->stored_marks, take_one, &window->marks, error))
        return false;
    stream_remember(window->stream, "marks", cJSON_Duplicate(window->stored_marks, true));
    return true;
}

/* Lowers `*through` to the time of the row that lies one slice ahead, if there is one. Rows of one
 * time stay together, however many. */
static bool cut(const Window *window, Pg *pg, Instant *through, GError **error)
{
    const Table *table = &window->table;
    size_t rows = table->rows_read, bytes = table->bytes_read;
    size_t wanted = rows == 0 ? FIRST_SLICE_ROWS : SLICE_BYTES / (bytes / rows + 1);
    g_autofree char *range = table_range(table, window->position, window->end);
    g_autofree char *sql =
        g_strdup_printf("SELECT %s FROM %s WHERE %s ORDER BY 1 OFFSET %zu LIMIT 1",
                        table->time_name, table->name, range, CLAMP(wanted, FEWEST_ROWS, MAX_ROWS));
    g_autoptr(PGresult) edge = pg_query(pg, SQL(sql, NULL), error);
    if (PQntuples(edge) > 0) {
        Bytes value = {PQgetvalue(edge, 0, 0), (size_t)PQgetlength(edge, 0, 0)};
        *through = MAX(column_instant(value), INSTANT_EARLIEST);
    }
    return edge != NULL;
}

static bool next_slice(Source *base, Slice **slice, Stop *stop, GError **error)
{
    Window *window = (Window *)base;
    if (window->position >= window->end)
        return true;
    g_auto(PooledConnection) connection = {0};
    Instant through = window->end;
    /* Most marks clear within milliseconds, so look again before each slice takes its snapshot. */
    bool held = window->marks.held != INSTANT_MAX;
    if (!table_begin(window->table.pool, true, stop, &connection, error) ||
        (window->in_time_order && !cut(window, connection.pg, &through, error)) ||
        (held && !update_marks(window, connection.pg, false, error)))
        return false;
    *slice = table_slice(&window->table, window->position, through);
    (*slice)->horizon = horizon_for(&window->marks, window->late, table_time(&window->table));
    (*slice)->last = through == window->end;
    window->position = through;
    return true;
}

static void warn_of_difference(const Window *window, char **these, char **those, const char *change)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (; *these != NULL; these++) {
        if (!g_strv_contains((const char *const *)those, *these))
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", *these);
    }
    if (names->len > 0)
        run_warn(window->stream->run, "Columns that %s %s since the last run: %s.", change,
                 window->table.name, names->str);
}

static void compare_columns(const Window *window)
{
    g_autoptr(cJSON) remembered = stream_recall(window->stream, "columns");
    g_auto(GStrv) before = json_strings(remembered);
    char **now = window->table.all_columns;
    if (before != NULL) {
        warn_of_difference(window, now, before, "are new in");
        warn_of_difference(window, before, now, "have gone from");
    }
    stream_remember(window->stream, "columns",
                    json_from_strings((const char *const *)now, g_strv_length(now)));
}

/* Giving a column a zone can move every time in it, and a row with a new time is a new row. */
static void compare_time_type(const Window *window)
{
    const Table *table = &window->table;
    const char *now = table_time(table)->type->postgres;
    g_autoptr(cJSON) before = stream_recall(window->stream, "time_type");
    if (before != NULL && !g_str_equal(before->valuestring, now))
        run_warn(
            window->stream->run,
            "%s.%s has changed from %s to %s. If that moved its times, the last day's rows may "
            "be repeated; echo-cli export verify shows them as repeated, or as no longer at "
            "the source.",
            table->name, table->time_name, before->valuestring, now);
    stream_remember(window->stream, "time_type", cJSON_CreateString(now));
}

static bool look_over(Window *window, Pg *pg, GError **error)
{
    Run *run = window->stream->run;
    g_auto(Survey) survey = {0};
    if (!survey_table(&survey, pg, &window->table, window->position, window->end, error))
        return false;
    window->in_time_order = survey.in_time_order;
    run->expected_rows = run->source_rows + MAX(survey.expected_rows - window->stream->digests, 0);
    g_autofree char *held = marks_warning(&window->marks);
    if (held != NULL)
        run_warn(run, "%s", held);
    if (survey.index_warning != NULL)
        run_warn(run, "%s", survey.index_warning);
    for (guint i = 0; i < survey.warnings->len; i++)
        run_warn(run, "%s", (const char *)survey.warnings->pdata[i]);
    if (survey.empty && run->export->exported_through == INSTANT_MIN)
        run_warn(run,
                 "%s is empty. If it should have rows, check that ECHO_DATABASE_URL names "
                 "Echo's database and schema.",
                 window->table.name);
    compare_columns(window);
    compare_time_type(window);
    return true;
}

static void free_window(Source *base)
{
    Window *window = (Window *)base;
    table_clear(&window->table);
    cJSON_Delete(window->stored_marks);
    g_free(window);
}

static bool prepare(Window *window, Pool *pool, GError **error)
{
    Run *run = window->stream->run;
    Instant floor = window->stream->floor;
    g_auto(PooledConnection) connection = {0};
    if (!table_begin(pool, true, run->stop, &connection, error) ||
        !update_marks(window, connection.pg, true, error))
        return false;
    if (floor > window->marks.now)
        return error_set(error, ERROR_FAILED,
                         "the database's clock has gone back: it is %s, and rows through %s count "
                         "as delivered, so rows stamped between the two would be missed. Correct "
                         "the clock or wait it out, then run echo-cli export verify --repair",
                         instant_text(window->marks.now).text, instant_text(floor).text);
    if (!table_inspect(&window->table, &connection, run->export, error))
        return false;
    window->position = export_reads_after(run->export, floor);
    window->end = latest_stamp(run->started_at, table_time(&window->table));
    return look_over(window, connection.pg, error);
}

Source *window_open(Pool *pool, Stream *stream, int64_t late, GError **error)
{
    Window *window = g_new(Window, 1);
    cJSON *marks = stream_recall(stream, "marks");
    *window = (Window){.stream = stream,
                       .late = late,
                       .stored_marks = marks != NULL ? marks : cJSON_CreateArray()};
    Source *source = &window->table.base;
    if (!prepare(window, pool, error)) {
        free_window(source);
        return NULL;
    }
    source->next = next_slice;
    source->free = free_window;
    return source;
}

cJSON *window_first_state(Pool *pool, Stop *stop, GError **error)
{
    g_auto(PooledConnection) connection = {0};
    g_autoptr(cJSON) state = cJSON_CreateObject();
    Marks marks;
    bool marked =
        table_begin(pool, false, stop, &connection, error) &&
        marks_update(connection.pg, cJSON_AddArrayToObject(state, "marks"), true, &marks, error);
    return marked ? g_steal_pointer(&state) : NULL;
}
