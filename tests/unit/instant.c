#include "base/instant.h"

#include "tests/support/database.h"
#include "tests/support/suite.h"

#include <time.h>

static void check_against_gmtime(Instant instant)
{
    int64_t fraction = (instant % SECOND + SECOND) % SECOND;
    time_t seconds = (instant - fraction) / SECOND - UNIX_EPOCH / SECOND;
    struct tm expected;
    gmtime_r(&seconds, &expected);
    int64_t time_of_day =
        expected.tm_hour * HOUR + expected.tm_min * MINUTE + expected.tm_sec * SECOND + fraction;
    Civil civil = instant_civil(instant);
    if (civil.year != expected.tm_year + 1900 || (int)civil.month != expected.tm_mon + 1 ||
        (int)civil.day != expected.tm_mday || civil.time_of_day != time_of_day)
        ck_abort_msg("%s is not what gmtime says", instant_text(instant).text);
}

static Instant random_instant(GRand *random)
{
    return g_rand_int_range(random, (int)(INSTANT_EARLIEST / DAY), 106000000) * DAY +
           (int64_t)g_rand_double_range(random, 0, (double)DAY);
}

TEST(the_calendar_agrees_with_gmtime)
{
    for (Instant day = -150000 * DAY; day < 150000 * DAY; day += DAY) {
        check_against_gmtime(day);
        check_against_gmtime(day - 1);
    }
    GRand *random = seeded_random();
    for (int i = 0; i < 100000; i++)
        check_against_gmtime(random_instant(random));
}

TEST(postgres_reads_an_instant_back_exactly)
{
    static const Instant EDGES[] = {INSTANT_MIN, INSTANT_MAX, INSTANT_EARLIEST, 0,
                                    -1,          UNIX_EPOCH,  -730119 * DAY - 1};
    Database *database = database_new();
    sql(database, "SET TimeZone = 'Asia/Kathmandu'; SET DateStyle = 'German, DMY'");
    GRand *random = seeded_random();
    for (size_t i = 0; i < 300; i++) {
        Instant instant =
            i < G_N_ELEMENTS(EDGES) ? EDGES[i] : random_instant(random) / (1 << i % 9);
        g_autoptr(PGresult) read =
            pg_query(database->pg, SQL("SELECT $1::timestamptz", instant_text(instant).text), NULL);
        ck_assert_msg(read != NULL, "refused %s", instant_text(instant).text);
        ck_assert_int_eq(pg_integer(read, 0, 0, 1), instant);
    }
}

TEST(dates_beyond_the_range_of_instants_stay_finite)
{
    ck_assert_int_eq(instant_from_days(-1), -DAY);
    ck_assert_int_eq(instant_from_days(INT32_MAX), INSTANT_MAX);
    ck_assert_int_eq(instant_from_days(INT32_MIN), INSTANT_MIN);
    ck_assert_int_lt(instant_from_days(INT32_MAX - 1), INSTANT_MAX);
}

static const struct {
    const char *typed, *meant; /* NULL if it is refused */
} TYPED[] = {
    {"2027-01-31", "2027-01-31T00:00:00.000000Z"},
    {" 2027/1/5 \r\n", "2027-01-05T00:00:00.000000Z"},
    {"2027.01.31 9:30", "2027-01-31T09:30:00.000000Z"},
    {"2027-01-31t09:30:01z", "2027-01-31T09:30:01.000000Z"},
    {"2027-01-31 09:30:01.5 UTC", "2027-01-31T09:30:01.500000Z"},
    {"2027-01-31 09:30:00+01", "2027-01-31T08:30:00.000000Z"},
    {"2027-01-31T00:30:00-0545", "2027-01-31T06:15:00.000000Z"},
    {"1969-12-31T23:59:59.999999Z", "1969-12-31T23:59:59.999999Z"},
    {"2028-02-29", "2028-02-29T00:00:00.000000Z"},
    {"2027-02-29", NULL},
    {"01/02/2027", NULL},
    {"2027-01-31 25:00", NULL},
    {"2027-01-31 09:30 PST", NULL},
    {"yesterday", NULL},
    {"\xff", NULL},
    {"", NULL},
};

TEST_EACH(times_are_read_as_people_type_them, TYPED)
{
    g_autoptr(GError) error = NULL;
    Instant instant = 0;
    ck_assert(instant_parse("from", TYPED[_i].typed, &instant, &error) == !!TYPED[_i].meant);
    if (TYPED[_i].meant != NULL)
        assert_contains(instant_text(instant).text, TYPED[_i].meant);
    else
        assert_contains(error->message, "from must be a date or a time, year first");
}

TEST(every_microsecond_survives_parsing)
{
    GRand *random = seeded_random();
    for (int i = 0; i < 1000; i++) {
        Instant instant = (int64_t)g_rand_double_range(random, -1e15, 3e15), read = 0;
        ck_assert(instant_parse("from", instant_text(instant).text, &read, NULL));
        ck_assert_int_eq(read, instant);
    }
}
