#include "transfer/verify.h"

#include "transfer/delivered.h"
#include "transfer/trust.h"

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

typedef struct {
    Instant start;
    TimeRange range; /* its part of what is compared */
    DayChecksum source, destination;
} Day;

typedef struct {
    GArray *days; /* of Day, in order: those with a row on either side */
    /* The keys that the destination has on the days that differ. One set for them all, so that a
     * row whose time was corrected to another such day is found. */
    Holdings *present;
} Comparison;

static void comparison_clear(Comparison *comparison)
{
    g_clear_pointer(&comparison->days, g_array_unref);
    holdings_free(comparison->present);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

static bool day_differs(const Day *day)
{
    return day->source.rows != day->destination.rows || day->source.keys != day->destination.keys ||
           !g_str_equal(day->source.sum, day->destination.sum);
}

static Instant day_at(const GArray *checksums, guint index)
{
    return index < checksums->len ? g_array_index(checksums, DayChecksum, index).day : INSTANT_MAX;
}

static GArray *pair_days(const GArray *ours, const GArray *theirs, TimeRange range)
{
    GArray *days = g_array_new(false, false, sizeof(Day));
    for (guint i = 0, j = 0; i < ours->len || j < theirs->len;) {
        Day day = {.start = MIN(day_at(ours, i), day_at(theirs, j))};
        if (day_at(ours, i) == day.start)
            day.source = g_array_index(ours, DayChecksum, i++);
        if (day_at(theirs, j) == day.start)
            day.destination = g_array_index(theirs, DayChecksum, j++);
        day.range = day_within(day.start, range);
        g_array_append_val(days, day);
    }
    return days;
}

static bool compare(const Transfer *transfer, TimeRange range, Comparison *comparison,
                    GError **error)
{
    Source *source = transfer->source;
    Destination *destination = transfer->destination;
    g_autoptr(GArray) theirs =
        destination->comparer->checksum_days(destination, source->columns, range, error);
    if (theirs == NULL)
        return false;
    g_autoptr(GArray) ours = source->days->checksum(source, range, error);
    if (ours == NULL)
        return false;
    comparison->days = pair_days(ours, theirs, range);

    /* Keys cost a query, and matter only if there are rows of the source to look up. */
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(TimeRange));
    bool any_to_look_up = false;
    for (guint i = 0; i < comparison->days->len; i++) {
        const Day *day = &g_array_index(comparison->days, Day, i);
        any_to_look_up |= day_differs(day) && day->source.rows > 0;
        if (day_differs(day) && day->destination.rows > 0)
            ranges_add(ranges, day->range);
    }
    if (!any_to_look_up)
        g_array_set_size(ranges, 0);
    comparison->present =
        destination->comparer->list_rows(destination, source->columns, ranges, true, error);
    return comparison->present != NULL;
}

Holdings *transfer_plan_repair(const Transfer *transfer, TimeRange range, GError **error)
{
    g_auto(Comparison) comparison = {0};
    if (!compare(transfer, range, &comparison, error))
        return NULL;
    for (guint i = 0; i < comparison.days->len; i++) {
        const Day *day = &g_array_index(comparison.days, Day, i);
        if (day_differs(day) && day->source.rows > 0)
            source_add_slice(transfer->source)->range = day->range;
    }
    return g_steal_pointer(&comparison.present);
}

bool transfer_open_verify(Transfer *transfer, const Checkpoint *checkpoint, Instant from,
                          Instant to, TimeRange *range, GError **error)
{
    static char *no_others[] = {NULL};
    transfer->selection = (Selection){.columns = no_others};
    if (!transfer_inspect(transfer, checkpoint, error) ||
        !transfer_describe_source(transfer, checkpoint, error))
        return false;

    const Columns *columns = transfer->source->columns;
    Instant now = transfer->source->task->started_at;
    range->through = MIN(to, latest_stamp(now, columns->at[columns->time].type->id));
    if (from > range->through)
        return error_set(error, ERROR_INVALID,
                         "from must not be after to, or in the future; got %s",
                         instant_text(from).text);
    Instant recent = MIN(range->through, now) - DEFAULT_SPAN;
    if (from != INSTANT_MIN)
        range->after = from - 1;
    else if (trust_destination_lost(transfer, checkpoint))
        range->after = transfer_reads_after(transfer, INSTANT_MIN);
    else /* from midnight, so that the first day is whole */
        range->after =
            transfer_reads_after(transfer, recent - instant_civil(recent).time_of_day - 1);
    return true;
}

/* Finds out why a day differs, by looking each of the source's rows up. */
static bool explain_day(const Day *day, DeliveredSet *delivered, int64_t *figures, GError **error)
{
    int64_t by_state[ROW_STATES] = {0};
    g_autoptr(Slice) slice = slice_new(day->range);
    if (day->source.rows > 0 && (!delivered_load(delivered, slice, error) ||
                                 !delivered_count(delivered, slice, by_state, error)))
        return false;
    int64_t twins_at_source = day->source.rows - day->source.keys;
    figures[MISSING] = by_state[ROW_MISSING];
    figures[SET_ASIDE] = by_state[ROW_SET_ASIDE];
    figures[WAITING] = by_state[ROW_WAITING];
    figures[REPEATED] = MAX(0, day->destination.rows - day->destination.keys - twins_at_source);
    figures[NO_LONGER] =
        MAX(0, day->destination.rows - figures[REPEATED] - by_state[ROW_DELIVERED]);
    return true;
}

static void add_figures(cJSON *object, const int64_t *figures)
{
    for (int i = 0; i < FIGURES; i++)
        cJSON_AddNumberToObject(object, FIGURE_NAMES[i], (double)figures[i]);
}

bool transfer_verify(const Transfer *transfer, const Checkpoint *checkpoint, TimeRange range,
                     cJSON *findings, GError **error)
{
    g_auto(Comparison) comparison = {0};
    if (!compare(transfer, range, &comparison, error))
        return false;
    Pass pass = {PASS_REPAIR, .holdings = comparison.present};
    g_auto(DeliveredSet) delivered = {transfer, checkpoint, .pass = &pass};
    g_autoptr(cJSON) differing = cJSON_CreateArray();
    g_autoptr(GArray) with_repeats = g_array_new(false, false, sizeof(TimeRange));
    int64_t totals[FIGURES] = {0};
    for (guint i = 0; i < comparison.days->len; i++) {
        const Day *day = &g_array_index(comparison.days, Day, i);
        int64_t figures[FIGURES] = {
            [SOURCE] = day->source.rows, [WAREHOUSE] = day->destination.rows};
        if (day_differs(day) && !explain_day(day, &delivered, figures, error))
            return false;
        for (int figure = 0; figure < FIGURES; figure++)
            totals[figure] += figures[figure];
        if (figures[REPEATED] > 0)
            ranges_add(with_repeats, day->range);
        if (figures[MISSING] + figures[REPEATED] + figures[SET_ASIDE] + figures[NO_LONGER] == 0)
            continue;
        g_autofree char *date = g_strndup(instant_text(day->start).text, strlen("2000-01-01"));
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "day", date);
        add_figures(entry, figures);
        cJSON_AddItemToArray(differing, entry);
    }

    Destination *destination = transfer->destination;
    g_autofree char *remedy = NULL;
    if (with_repeats->len > 0)
        remedy = destination->comparer->write_deduplication(destination, transfer->source->columns,
                                                            with_repeats);
    cJSON_AddBoolToObject(findings, "ok", totals[MISSING] + totals[REPEATED] == 0);
    add_figures(findings, totals);
    json_set(findings, "days", g_steal_pointer(&differing));
    json_set(findings, "remove_repeats", json_from_text(remedy));
    return true;
}
