#include "base/ticker.h"

#include "base/monitor.h"

struct Ticker {
    Monitor monitor;
    int64_t pause;
    Chore chore;
    void *context;
    Stop *stop;
    bool woken;
    pthread_t thread;
};

static void rest(Ticker *ticker)
{
    HOLD(&ticker->monitor);
    int64_t end = uptime() + ticker->pause;
    for (int64_t left = ticker->pause; !ticker->woken && left > 0; left = end - uptime())
        monitor_wait_for(&ticker->monitor, left);
    ticker->woken = false;
}

static void *tick(void *argument)
{
    Ticker *ticker = argument;
    while (stop_check(ticker->stop, NULL)) {
        ticker->chore(ticker->context, ticker->stop);
        rest(ticker);
    }
    return NULL;
}

Ticker *ticker_new(int64_t pause, Chore chore, void *context)
{
    Ticker *ticker = g_new(Ticker, 1);
    *ticker = (Ticker){MONITOR_INIT, pause, chore, context, .stop = stop_new(NULL)};
    ticker->thread = thread_start(tick, ticker);
    return ticker;
}

void ticker_wake(Ticker *ticker)
{
    HOLD(&ticker->monitor);
    ticker->woken = true;
    monitor_wake_all(&ticker->monitor);
}

void ticker_free(Ticker *ticker)
{
    if (ticker == NULL)
        return;
    stop_request(ticker->stop, "the server is shutting down", 0);
    ticker_wake(ticker);
    pthread_join(ticker->thread, NULL);
    stop_free(ticker->stop);
    g_free(ticker);
}
