/* Stops, retries, gates and tickers. */
#include "base/monitor.h"
#include "base/retry.h"
#include "base/semaphore.h"
#include "base/ticker.h"
#include "tests/support/suite.h"

#include <stdatomic.h>

static const char *reason_of(Stop *stop)
{
    g_autoptr(GError) error = NULL;
    return stop_check(stop, &error) ? "going" : text("%s", error->message);
}

TEST(a_stop_follows_its_parent_and_not_its_child)
{
    g_autoptr(Stop) parent = stop_new(NULL);
    g_autoptr(Stop) child = stop_new(parent);
    g_autoptr(Stop) sibling = stop_new(parent);
    stop_request(child, "child", 0);
    assert_contains(reason_of(sibling), "going");
    stop_request(parent, "parent", 0);
    assert_contains(reason_of(sibling), "parent");
    ck_assert(stop_is_forced(sibling));
}

TEST(the_first_reason_and_the_earliest_force_count)
{
    g_autoptr(Stop) stop = stop_new(NULL);
    stop_request(stop, "first", HOUR);
    ck_assert(!stop_is_forced(stop));
    stop_request(stop, "second", 0);
    stop_request(stop, "third", STOP_NEVER_FORCED);
    assert_contains(reason_of(stop), "first");
    ck_assert(stop_is_forced(stop) && !stop_sleep(stop, HOUR, NULL));
}

TEST(an_expiry_that_has_passed_cannot_be_moved)
{
    g_autoptr(Stop) stop = stop_new(NULL);
    stop_expire_at(stop, uptime() + HOUR, "lapsed");
    assert_contains(reason_of(stop), "going");
    stop_expire_at(stop, uptime(), "lapsed");
    stop_expire_at(stop, uptime() + HOUR, "lapsed");
    assert_contains(reason_of(stop), "lapsed");
}

TEST(retries_end_with_the_budget_or_the_stop)
{
    Retry retry = retry_within(SECOND);
    int pauses = 0;
    while (retry_pause(&retry, 0, NULL))
        pauses++;
    ck_assert_int_le(pauses, 3); /* of at least 0.1, 0.2 and 0.4 seconds */

    g_autoptr(Stop) stop = stop_new(NULL);
    retry = retry_within(HOUR);
    int64_t start = uptime();
    ck_assert(retry_pause(&retry, 300 * MILLISECOND, stop));
    ck_assert_int_ge(uptime() - start, 300 * MILLISECOND);
    ck_assert(!retry_pause(&retry, 2 * HOUR, stop));
    stop_request(stop, "enough", 0);
    ck_assert(!retry_pause(&retry, 0, stop));
}

static atomic_int inside, crowded, passages;

static void *pass_through(void *gate)
{
    for (int i = 0; i < 50 && semaphore_acquire(gate, NULL, NULL); i++) {
        crowded += ++inside > (int)semaphore_places(gate);
        g_usleep(100);
        passages++;
        inside--;
        semaphore_release(gate);
    }
    return NULL;
}

TEST(a_gate_lets_all_through_and_never_too_many)
{
    Semaphore *gate = until_test_ends(semaphore_new(3), (GDestroyNotify)semaphore_free);
    pthread_t threads[8];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = thread_start(pass_through, gate);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(passages, 400);
    ck_assert_int_eq(crowded, 0);
}

TEST(giving_up_at_a_gate_takes_no_place)
{
    Semaphore *gate = until_test_ends(semaphore_new(1), (GDestroyNotify)semaphore_free);
    g_autoptr(Stop) stop = stop_new(NULL);
    stop_expire_at(stop, uptime() + 100 * MILLISECOND, "too long");
    ck_assert(semaphore_acquire(gate, NULL, NULL));
    ck_assert(!semaphore_acquire(gate, stop, NULL));
    semaphore_release(gate);
    ck_assert(semaphore_acquire(gate, NULL, NULL));
}

static void count(void *ticks, Stop *stop G_GNUC_UNUSED)
{
    ++*(atomic_int *)ticks;
}

TEST(a_ticker_works_at_once_and_when_woken)
{
    atomic_int ticks = 0;
    Ticker *ticker = ticker_new(HOUR, count, &ticks);
    wait_until(ticks == 1, 30);
    ticker_wake(ticker);
    wait_until(ticks == 2, 30);
    ticker_free(ticker);
    ck_assert_int_eq(ticks, 2);
}
