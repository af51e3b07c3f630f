#include "transfer/queue.h"

/* More senders go to work as pages go through quickly, and fewer when they don't: on a thin line,
 * many pages at once would all time out together. */
#define FIRST_WIDTH 4U
#define QUICK (5 * SECOND)
#define SLOW (15 * SECOND)
#define MIN_PAGES 8U

struct PageQueue {
    const Sink *sink;
    size_t page_bytes; /* as the sink had it at first */
    PageSender send;
    void *context;
    Stop *parent, *stop;

    Monitor monitor;
    GError *failure;
    GQueue ready, spare;     /* pages */
    size_t weight;           /* of the pages that are ready or being sent */
    unsigned sending, width; /* senders at work, and how many may be */
    GArray *senders;         /* of pthread_t */
    bool drained;            /* no more pages will come */
};

PageQueue *queue_new(const Sink *sink, Stop *parent, PageSender send, void *context)
{
    PageQueue *queue = g_new(PageQueue, 1);
    *queue = (PageQueue){.sink = sink,
                         .page_bytes = sink->page_bytes,
                         .send = send,
                         .context = context,
                         .parent = parent,
                         .stop = stop_new(parent),
                         .monitor = MONITOR_INIT,
                         .width = MIN(sink->max_senders, FIRST_WIDTH),
                         .senders = g_array_new(false, false, sizeof(pthread_t))};
    return queue;
}

void queue_free(PageQueue *queue)
{
    g_queue_clear_full(&queue->ready, (GDestroyNotify)page_free);
    g_queue_clear_full(&queue->spare, (GDestroyNotify)page_free);
    g_array_unref(queue->senders);
    stop_free(queue->stop);
    g_free(queue);
}

Stop *queue_stop(const PageQueue *queue)
{
    return queue->stop;
}

void queue_fail(PageQueue *queue, GError *cause)
{
    /* Once the run itself is stopped, that is the cause, whatever a retry was about to mend. */
    GError *stopped = NULL;
    if (error_is(cause, ERROR_UNAVAILABLE) && !stop_check(queue->parent, &stopped)) {
        g_error_free(cause);
        cause = stopped;
    }
    HOLD(&queue->monitor);
    if (queue->failure == NULL)
        queue->failure = cause;
    else
        g_error_free(cause);
    stop_request(queue->stop, "another part of the load failed", STOP_NEVER_FORCED);
    monitor_wake_all(&queue->monitor);
}

Page *queue_blank_page(PageQueue *queue)
{
    HOLD(&queue->monitor);
    Page *page = g_queue_pop_head(&queue->spare);
    return page != NULL ? page : page_new(queue->sink->page_bytes);
}

static Page *next_page(PageQueue *queue)
{
    HOLD(&queue->monitor);
    int64_t idle_since = uptime();
    while (queue->failure == NULL && !queue->drained) {
        if (queue->ready.length > 0 && queue->sending < queue->width) {
            queue->sending++;
            if (queue->ready.length == 1)
                monitor_wake_all(&queue->monitor); /* for queue_finish() */
            return g_queue_pop_head(&queue->ready);
        }
        /* Any number of runs may be waiting for their source, so they must not keep their pages. */
        if (queue->weight == 0 && uptime() - idle_since > SECOND)
            g_queue_clear_full(&queue->spare, (GDestroyNotify)page_free);
        monitor_wait_for(&queue->monitor, SECOND);
    }
    return NULL;
}

static void *send_pages(void *argument);

/* Needs the monitor. Senders start only as pages wait for them. */
static void call_senders(PageQueue *queue)
{
    while (!queue->drained &&
           queue->senders->len < MIN(queue->width, queue->sending + queue->ready.length)) {
        pthread_t sender = thread_start(send_pages, queue);
        g_array_append_val(queue->senders, sender);
    }
    monitor_wake_all(&queue->monitor);
}

static void finish_page(PageQueue *queue, Page *page, int64_t took)
{
    const Sink *sink = queue->sink;
    size_t weight = page_weight(page);
    HOLD(&queue->monitor);
    queue->sending--;
    queue->weight -= weight;
    if (took < QUICK)
        queue->width = MIN(queue->width + 2, sink->max_senders);
    else if (took > SLOW)
        queue->width = MAX(queue->width / 2, 1);
    /* A page that a huge row has stretched would keep that memory. */
    if (weight > sink->page_bytes + sink->page_bytes / 4) {
        page_free(page);
    } else {
        page_empty(page);
        g_queue_push_head(&queue->spare, page);
    }
    call_senders(queue);
}

static void *send_pages(void *argument)
{
    PageQueue *queue = argument;
    for (Page *page; (page = next_page(queue)) != NULL;) {
        GError *cause = NULL;
        int64_t start = uptime();
        if (!queue->send(queue->context, page, &cause))
            queue_fail(queue, cause);
        finish_page(queue, page, uptime() - start);
    }
    return NULL;
}

bool queue_offer(PageQueue *queue, Page *page)
{
    size_t weight = page_weight(page);
    int64_t deadline = uptime() + STOP_POLL;
    HOLD(&queue->monitor);
    /* A page of any size may go alone, or a huge row would wait for ever. */
    while (queue->weight > 0 &&
           queue->weight + weight > queue->page_bytes * MAX(queue->width + 1, MIN_PAGES)) {
        if (uptime() >= deadline)
            return false;
        monitor_wait_for(&queue->monitor, STOP_POLL);
    }
    queue->weight += weight;
    g_queue_push_tail(&queue->ready, page);
    call_senders(queue);
    return true;
}

bool queue_finish(PageQueue *queue, GError **error)
{
    {
        HOLD(&queue->monitor);
        while (queue->failure == NULL && queue->ready.length > 0)
            monitor_wait(&queue->monitor);
        queue->drained = true;
        monitor_wake_all(&queue->monitor);
    }
    for (guint i = 0; i < queue->senders->len; i++)
        pthread_join(g_array_index(queue->senders, pthread_t, i), NULL);
    return queue->failure == NULL ? true : error_pass(error, &queue->failure);
}
