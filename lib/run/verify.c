#include "run/verify.h"

#include "destination/bigquery/table.h"
#include "postgres/horizon.h"
#include "run/table_export.h"
#include "source/census.h"
#include "transfer/delivered.h"

#define DEFAULT_SPAN (30 * DAY)

typedef enum {
    SOURCE,
    WAREHOUSE,
    MISSING,
    REPEATED,
    SET_ASIDE,
    NO_LONGER,
    WAITING,
    FIGURES
} Figure;
static const char *const FIGURE_NAMES[FIGURES] = {
    "source_rows",    "warehouse_rows",           "missing_rows", "repeated_rows",
    "set_aside_rows", "no_longer_at_source_rows", "waiting_rows"};

/* Everything that one comparison looks at, as of one moment. */
typedef struct {
    Run *watch;
    Stream *stream;
    cJSON *resource;
    Table table; /* its id and time alone */
} Scene;

static void scene_clear(Scene *scene)
{
    table_clear(&scene->table);
    cJSON_Delete(scene->resource);
    stream_free(scene->stream);
    run_free(scene->watch);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

static bool scene_open(Scene *scene, const Services *services, const char *id, Stop *stop,
                       GError **error)
{
    const Loader *loader = &services->loader;
    Run *watch = scene->watch = run_watch(services->calls, id, stop, error);
    if (watch == NULL)
        return false;
    if (watch->export->job != NULL)
        return error_set(error, ERROR_INVALID,
                         "export_id names a job; only an export of a source can be verified");
    if (loader->google == NULL)
        return error_set(
            error, ERROR_INVALID,
            "verify queries BigQuery itself, also for an export that loads through Stado, "
            "so it needs Google credentials: " GOOGLE_NOT_CONFIGURED);
    char *no_others[] = {NULL};
    Export keys = {.source = watch->export->source, .selection = {.columns = no_others}};
    return run_check_idle(watch, error) &&
           (scene->stream = stream_open(watch, "", error)) != NULL &&
           table_export_look(loader, watch, &scene->resource, error) &&
           table_open(&scene->table, loader->reads, &keys, watch->stop, error);
}

static bool choose_span(const Scene *scene, const Verification *wanted, Span *span, GError **error)
{
    Instant now = scene->watch->started_at;
    span->through = MIN(wanted->to, latest_stamp(now, table_time(&scene->table)));
    Instant recent = MIN(span->through, now) - DEFAULT_SPAN;
    bool replaced = bigquery_table_replaced(scene->stream, scene->resource);
    span->after =
        wanted->from != INSTANT_MIN
            ? wanted->from - 1
            : export_reads_after(scene->watch->export,
                                 replaced ? INSTANT_MIN
                                          : recent - instant_civil(recent).time_of_day - 1);
    return wanted->from <= span->through ||
           error_set(error, ERROR_INVALID, "from must not be after to, or in the future; got %s",
                     instant_text(wanted->from).text);
}

typedef struct {
    Source *source;
    Knowledge knowledge;
    GString *id;
    int64_t by_standing[ROW_MISSING + 1];
} Sorter;

static bool sort_row(void *context, Bytes tuple, GError **error)
{
    Sorter *sorter = context;
    Bytes fields[2];
    Row row = {.fields = fields};
    Standing standing = ROW_WAITING;
    if (!row_split(tuple, fields, G_N_ELEMENTS(fields), error) ||
        !sorter->source->identify(sorter->source, &row, g_string_truncate(sorter->id, 0), error))
        return false;
    row.id = (Bytes){sorter->id->str, sorter->id->len};
    bool sorted = row_standing(&sorter->knowledge, &row, &standing, error);
    sorter->by_standing[standing]++;
    return sorted;
}

static bool examine(Scene *scene, Census *census, const Day *day, int64_t *figures, GError **error)
{
    Stop *stop = scene->watch->stop;
    figures[SOURCE] = day->source.rows;
    figures[WAREHOUSE] = day->warehouse.rows;
    if (day_agrees(day))
        return true;
    g_autoptr(GString) id = g_string_new(NULL);
    Sorter sorter = {&scene->table.base, .id = id};
    g_autoptr(Slice) slice = day->source.rows > 0 ? census_slice(census, day, stop, error) : NULL;
    bool sorted =
        day->source.rows == 0 ||
        (slice != NULL && knowledge_recall(&sorter.knowledge, scene->stream, slice, error) &&
         sorter.source->read(sorter.source, slice, sort_row, &sorter, stop, error));
    knowledge_clear(&sorter.knowledge);
    int64_t twins_at_source = day->source.rows - day->source.ids;
    figures[MISSING] = sorter.by_standing[ROW_MISSING];
    figures[SET_ASIDE] = sorter.by_standing[ROW_SET_ASIDE];
    figures[WAITING] = sorter.by_standing[ROW_WAITING];
    figures[REPEATED] = MAX(0, day->warehouse.rows - day->warehouse.ids - twins_at_source);
    figures[NO_LONGER] =
        MAX(0, day->warehouse.rows - figures[REPEATED] - sorter.by_standing[ROW_DELIVERED]);
    return sorted;
}

static void add_figures(cJSON *object, const int64_t *figures)
{
    for (int i = 0; i < FIGURES; i++)
        cJSON_AddNumberToObject(object, FIGURE_NAMES[i], (double)figures[i]);
}

static cJSON *compare(Scene *scene, Google *google, Span *span, GError **error)
{
    const Export *export = scene->watch->export;
    g_auto(Census) census = {&scene->table, google, table_export_destination(export).name,
                             scene->resource, .span = span};
    if (!census_take(&census, scene->watch->stop, error))
        return NULL;
    int64_t totals[FIGURES] = {0};
    g_autoptr(cJSON) differing = cJSON_CreateArray();
    g_autoptr(GArray) with_repeats = g_array_new(false, false, sizeof(Day));
    for (guint i = 0; i < census.days->len; i++) {
        const Day *day = &g_array_index(census.days, Day, i);
        int64_t figures[FIGURES] = {0};
        if (!examine(scene, &census, day, figures, error))
            return NULL;
        for (int figure = 0; figure < FIGURES; figure++)
            totals[figure] += figures[figure];
        g_array_append_vals(with_repeats, day, figures[REPEATED] > 0);
        if (figures[MISSING] + figures[REPEATED] + figures[SET_ASIDE] + figures[NO_LONGER] == 0)
            continue;
        g_autofree char *date = g_strndup(instant_text(day->start).text, strlen("2000-01-01"));
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "day", date);
        add_figures(entry, figures);
        cJSON_AddItemToArray(differing, entry);
    }

    g_autofree char *remedy =
        with_repeats->len > 0 ? census_remove_repeats(&census, with_repeats) : NULL;
    cJSON *findings = cJSON_CreateObject();
    cJSON_AddStringToObject(findings, "export_id", export->id);
    json_set(
        findings, "from",
        json_from_text(span->after != INSTANT_MIN ? instant_text(span->after + 1).text : NULL));
    cJSON_AddStringToObject(findings, "to", instant_text(span->through).text);
    cJSON_AddBoolToObject(findings, "ok", totals[MISSING] + totals[REPEATED] == 0);
    add_figures(findings, totals);
    cJSON_AddNumberToObject(findings, "bytes_billed", (double)span->bytes_billed);
    json_set(findings, "days", g_steal_pointer(&differing));
    json_set(findings, "remove_repeats", json_from_text(remedy));
    return findings;
}

/* A run that begins meanwhile makes the rows that it delivers look missing. */
static cJSON *compare_undisturbed(const Services *services, const char *id, Span *span, Stop *stop,
                                  GError **error)
{
    g_auto(Scene) scene = {0};
    g_autoptr(cJSON) findings = scene_open(&scene, services, id, stop, error)
                                    ? compare(&scene, services->loader.google, span, error)
                                    : NULL;
    bool sound = findings != NULL && (json_integer(findings, "missing_rows", 0) == 0 ||
                                      run_check_idle(scene.watch, error));
    return sound ? g_steal_pointer(&findings) : NULL;
}

static bool plan(const Services *services, const Verification *wanted, Span *span, Stop *stop,
                 GError **error)
{
    g_auto(Scene) scene = {0};
    return scene_open(&scene, services, wanted->export_id, stop, error) &&
           choose_span(&scene, wanted, span, error);
}

static cJSON *repair(Runner *runner, const char *id, Span *span, GError **error)
{
    g_autoptr(Ticket) ticket =
        runner_start(runner, &(Claim){id, RUN_REPAIR, .span = span}, NULL, error);
    return ticket != NULL ? ticket_wait(ticket, error) : NULL;
}

cJSON *verify(Runner *runner, const Services *services, const Verification *wanted, GError **error)
{
    Stop *stop = runner_shutdown(runner);
    if (!semaphore_acquire(services->verify_gate, stop, error))
        return NULL;
    Span span = {0};
    cJSON *findings = NULL;
    g_autoptr(cJSON) report = NULL;
    if (plan(services, wanted, &span, stop, error))
        report =
            wanted->repair ? repair(runner, wanted->export_id, &span, error) : cJSON_CreateNull();
    if (report != NULL)
        findings = compare_undisturbed(services, wanted->export_id, &span, stop, error);
    semaphore_release(services->verify_gate);
    if (findings != NULL)
        json_set(findings, "repair", g_steal_pointer(&report));
    return findings;
}
