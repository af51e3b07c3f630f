#include "base/coalescer.h"

#include "base/monitor.h"

struct Coalescer {
    Monitor monitor;
    Fetch fetch;
    void *context;
    uint64_t started, finished;
    char *text;
    GError *failure;
};

Coalescer *coalescer_new(Fetch fetch, void *context)
{
    Coalescer *coalescer = g_new(Coalescer, 1);
    *coalescer = (Coalescer){MONITOR_INIT, fetch, .context = context};
    return coalescer;
}

void coalescer_free(Coalescer *coalescer)
{
    g_free(coalescer->text);
    g_clear_error(&coalescer->failure);
    g_free(coalescer);
}

/* Whether the caller is to fetch. If not, a fetch that is new enough has finished. */
static bool take_turn(Coalescer *coalescer)
{
    HOLD(&coalescer->monitor);
    uint64_t wanted = coalescer->started + 1;
    while (coalescer->finished < wanted && coalescer->finished < coalescer->started)
        monitor_wait(&coalescer->monitor);
    bool mine = coalescer->finished < wanted;
    coalescer->started += mine;
    return mine;
}

char *coalescer_get(Coalescer *coalescer, GError **error)
{
    bool mine = take_turn(coalescer);
    GError *failure = NULL;
    char *text = mine ? coalescer->fetch(coalescer->context, &failure) : NULL;
    HOLD(&coalescer->monitor);
    if (mine) {
        g_free(coalescer->text);
        g_clear_error(&coalescer->failure);
        coalescer->text = text;
        coalescer->failure = failure;
        coalescer->finished++;
        monitor_wake_all(&coalescer->monitor);
    }
    if (coalescer->failure != NULL)
        g_propagate_error(error, g_error_copy(coalescer->failure));
    return g_strdup(coalescer->text);
}
