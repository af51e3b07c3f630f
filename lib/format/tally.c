#include "format/tally.h"

enum { SUMMED_BYTES = 7 };

Instant day_of(Instant time)
{
    Instant since_first = CLAMP(time, FIRST_INSTANT, LAST_INSTANT) - FIRST_INSTANT;
    return FIRST_INSTANT + since_first / DAY * DAY;
}

TimeRange day_within(Instant day, TimeRange range)
{
    Instant after = day > FIRST_INSTANT ? day - 1 : INSTANT_MIN;
    return (TimeRange){MAX(range.after, after), MIN(range.through, day + DAY - 1)};
}

void ranges_add(GArray *ranges, TimeRange range)
{
    TimeRange *last = ranges->len > 0 ? &g_array_index(ranges, TimeRange, ranges->len - 1) : NULL;
    if (last != NULL && last->through >= range.after)
        last->through = range.through;
    else
        g_array_append_val(ranges, range);
}

bool tally_can_sum(const Columns *columns)
{
    const ColumnType *type = columns->at[columns->key[0]].type;
    if (type->id == TYPE_UUID || g_str_equal(type->bigquery, "INT64"))
        return true;
    return (type->id == TYPE_TEXT || type->id == TYPE_VARCHAR) && !columns->check_utf8;
}

Tally tally_of(Bytes key, Instant time)
{
    int64_t number = 0;
    for (size_t i = key.size - MIN(key.size, SUMMED_BYTES); i < key.size; i++)
        number = number << 8 | (unsigned char)key.data[i];
    return (Tally){day_of(time), 1, number % TALLY_MODULUS};
}

GArray *tallies_new(void)
{
    return g_array_new(false, false, sizeof(Tally));
}

/* The index of the day, or where it belongs. */
static guint place_of(const GArray *tallies, Instant day)
{
    guint low = 0, high = tallies->len;
    if (high > 0 && g_array_index(tallies, Tally, high - 1).day == day) /* as rows mostly come */
        return high - 1;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(tallies, Tally, middle).day < day)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void tallies_add(GArray *tallies, Tally more)
{
    guint place = place_of(tallies, more.day);
    if (place == tallies->len || g_array_index(tallies, Tally, place).day != more.day) {
        g_array_insert_val(tallies, place, more);
        return;
    }
    Tally *tally = &g_array_index(tallies, Tally, place);
    tally->rows += more.rows;
    tally->key_sum += more.key_sum;
}

void tallies_add_all(GArray *tallies, const GArray *more)
{
    for (guint i = 0; i < more->len; i++)
        tallies_add(tallies, g_array_index(more, Tally, i));
}

Tally tallies_find(const GArray *tallies, Instant day)
{
    guint place = place_of(tallies, day);
    if (place < tallies->len && g_array_index(tallies, Tally, place).day == day)
        return g_array_index(tallies, Tally, place);
    return (Tally){.day = day};
}
