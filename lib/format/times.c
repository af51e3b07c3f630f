#include "base/instant.h"
#include "format/values.h"

enum { LONGEST_TIME = 40 };

static char *put_clock(char *at, int64_t time_of_day)
{
    uint32_t seconds = (uint32_t)(time_of_day / SECOND);
    at = put_digits(at, seconds / 3600, 2);
    *at++ = ':';
    at = put_digits(at, seconds / 60 % 60, 2);
    *at++ = ':';
    at = put_digits(at, seconds % 60, 2);
    *at++ = '.';
    return put_digits(at, (uint32_t)(time_of_day % SECOND), 6);
}

static char *put_date(char *at, Civil civil)
{
    if (civil.year >= 0 && civil.year <= 9999) {
        at = put_digits(at, (uint32_t)civil.year, 4);
    } else { /* ISO 8601's expanded years, as browsers read them */
        *at++ = civil.year < 0 ? '-' : '+';
        at = put_digits(at, (uint32_t)ABS(civil.year), 6);
    }
    *at++ = '-';
    at = put_digits(at, civil.month, 2);
    *at++ = '-';
    return put_digits(at, civil.day, 2);
}

/* The date, then with a `separator` the time of day, then with `utc` a Z. */
static const char *write_instant(GString *out, Instant instant, char separator, bool utc,
                                 const Style *style)
{
    bool for_bigquery = style->dialect != DIALECT_FILE;
    if (instant == INSTANT_MIN || instant == INSTANT_MAX) {
        if (!for_bigquery) {
            append_json_string(out, bytes_of(instant_text(instant).text));
            return NULL;
        }
        instant = instant < 0 ? FIRST_INSTANT : LAST_INSTANT;
        ++*style->clamped;
    }
    if (for_bigquery && (instant < FIRST_INSTANT || instant > LAST_INSTANT))
        return "BigQuery holds only the years 1 to 9999";

    Civil civil = instant_civil(instant);
    char *at = bytes_reserve(out, LONGEST_TIME);
    *at++ = '"';
    at = put_date(at, civil);
    if (separator != '\0') {
        *at++ = separator;
        at = put_clock(at, civil.time_of_day);
    }
    if (utc)
        *at++ = 'Z';
    *at++ = '"';
    bytes_written(out, at);
    return NULL;
}

const char *write_timestamptz(GString *out, Bytes value, const Style *style)
{
    return value.size == 8 ? write_instant(out, read_int64(value.data), 'T', true, style)
                           : MALFORMED_VALUE;
}

const char *write_timestamp(GString *out, Bytes value, const Style *style)
{
    char separator = style->dialect == DIALECT_FILE ? 'T' : ' ';
    return value.size == 8 ? write_instant(out, read_int64(value.data), separator, false, style)
                           : MALFORMED_VALUE;
}

const char *write_date(GString *out, Bytes value, const Style *style)
{
    if (value.size != 4)
        return MALFORMED_VALUE;
    int32_t days = read_int32(value.data);
    Instant midnight = instant_from_days(days);
    if (days != INT32_MAX && days != INT32_MIN && midnight / DAY != days)
        return "the date is beyond the year 294,000";
    return write_instant(out, midnight, '\0', false, style);
}

const char *write_time(GString *out, Bytes value, const Style *style)
{
    int64_t time_of_day = value.size == 8 ? read_int64(value.data) : -1;
    if (time_of_day < 0 || time_of_day > DAY)
        return MALFORMED_VALUE;
    if (time_of_day == DAY && style->dialect != DIALECT_FILE)
        return "BigQuery's TIME has no 24:00:00";
    char *at = bytes_reserve(out, LONGEST_TIME);
    *at++ = '"';
    at = put_clock(at, time_of_day);
    *at++ = '"';
    bytes_written(out, at);
    return NULL;
}
