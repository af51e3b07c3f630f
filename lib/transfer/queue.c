#include "transfer/queue.h"

/* Lanes open as pages go through quickly, and close when they don't: on a thin line, many pages at
 * once would all time out together. */
#define FIRST_WIDTH 4U
#define QUICK (5 * SECOND)
#define SLOW (15 * SECOND)

void flow_init(Flow *flow, const Load *load)
{
    const Sink *sink = load->sink;
    *flow = (Flow){.load = load,
                   .stop = stop_new(load->run->stop),
                   .planning = MONITOR_INIT,
                   .monitor = MONITOR_INIT,
                   .budget = sink->page_bytes * MAX(sink->lanes + 1, 8),
                   .width = MIN(sink->lanes, FIRST_WIDTH),
                   .senders = g_array_new(false, false, sizeof(pthread_t))};
}

void flow_clear(Flow *flow)
{
    g_queue_clear_full(&flow->ready, (GDestroyNotify)page_free);
    g_queue_clear_full(&flow->spare, (GDestroyNotify)page_free);
    g_array_unref(flow->senders);
    g_clear_error(&flow->failure);
    stop_free(flow->stop);
}

void flow_fail(Flow *flow, GError *cause)
{
    /* Once the run itself is stopped, that is the cause, whatever a retry was about to mend. */
    GError *stopped = NULL;
    if (error_is(cause, ERROR_UNAVAILABLE) && !stop_check(flow->load->run->stop, &stopped)) {
        g_error_free(cause);
        cause = stopped;
    }
    HOLD(&flow->monitor);
    if (flow->failure == NULL)
        flow->failure = cause;
    else
        g_error_free(cause);
    stop_request(flow->stop, "another part of the load failed", STOP_NEVER_FORCED);
    monitor_wake_all(&flow->monitor);
}

Page *flow_blank_page(Flow *flow)
{
    HOLD(&flow->monitor);
    Page *page = g_queue_pop_head(&flow->spare);
    return page != NULL ? page : page_new(flow->load->sink->page_bytes);
}

static Page *next_page(Flow *flow)
{
    HOLD(&flow->monitor);
    while (flow->failure == NULL && !flow->drained) {
        if (flow->ready.length > 0 && flow->sending < flow->width) {
            flow->sending++;
            if (flow->ready.length == 1)
                monitor_wake_all(&flow->monitor); /* for flow_drain() */
            return g_queue_pop_head(&flow->ready);
        }
        monitor_wait(&flow->monitor);
    }
    return NULL;
}

static void *send_pages(void *argument);

/* Needs the monitor. Senders start only as pages wait for them. */
static void call_senders(Flow *flow)
{
    while (!flow->drained &&
           flow->senders->len < MIN(flow->width, flow->sending + flow->ready.length)) {
        pthread_t sender = thread_start(send_pages, flow);
        g_array_append_val(flow->senders, sender);
    }
    monitor_wake_all(&flow->monitor);
}

static void finish_page(Flow *flow, Page *page, int64_t took)
{
    const Sink *sink = flow->load->sink;
    size_t weight = page_weight(page);
    HOLD(&flow->monitor);
    flow->sending--;
    flow->weight -= weight;
    if (took < QUICK)
        flow->width = MIN(flow->width + 2, sink->lanes);
    else if (took > SLOW)
        flow->width = MAX(flow->width / 2, 1);
    /* A page that a huge row has stretched would keep that memory. */
    if (weight > sink->page_bytes + sink->page_bytes / 4) {
        page_free(page);
    } else {
        page_empty(page);
        g_queue_push_head(&flow->spare, page);
    }
    call_senders(flow);
}

static void *send_pages(void *argument)
{
    Flow *flow = argument;
    for (Page *page; (page = next_page(flow)) != NULL;) {
        GError *cause = NULL;
        int64_t start = uptime();
        if (!sender_deliver(flow, page, &cause))
            flow_fail(flow, cause);
        finish_page(flow, page, uptime() - start);
    }
    return NULL;
}

bool flow_offer(Flow *flow, Page *page, int64_t deadline)
{
    size_t weight = page_weight(page);
    HOLD(&flow->monitor);
    while (stop_check(flow->stop, NULL)) {
        if (flow->weight == 0 || flow->weight + weight <= flow->budget) {
            flow->weight += weight;
            g_queue_push_tail(&flow->ready, page);
            call_senders(flow);
            return true;
        }
        if (uptime() >= deadline)
            break;
        monitor_wait_for(&flow->monitor, STOP_POLL);
    }
    return false;
}

void flow_drain(Flow *flow)
{
    {
        HOLD(&flow->monitor);
        while (flow->failure == NULL && flow->ready.length > 0)
            monitor_wait(&flow->monitor);
        flow->drained = true;
        monitor_wake_all(&flow->monitor);
    }
    for (guint i = 0; i < flow->senders->len; i++)
        pthread_join(g_array_index(flow->senders, pthread_t, i), NULL);
}
