#include "transfer/queue.h"

/* More senders go to work as pages go through quickly, and fewer when they don't: on a thin line,
 * many pages at once would all time out together. */
#define FIRST_WIDTH 4U
#define QUICK (5 * SECOND)
#define SLOW (15 * SECOND)
#define MIN_PAGES 8U

/* Any number of runs may be waiting for their destination. So the pages that no sender has taken
 * yet share one budget, across all queues of the process. One load alone never uses it up. */
enum { READY_BUDGET = 16 << 20 };
static _Atomic size_t ready_bytes;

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
    bool read_all;           /* no more pages will come */
    bool drained;            /* and none is left for a sender to take */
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

static Page *pop_ready(PageQueue *queue)
{
    Page *page = g_queue_pop_head(&queue->ready);
    ready_bytes -= page_weight(page);
    return page;
}

static void free_spare_pages(PageQueue *queue)
{
    g_queue_clear_full(&queue->spare, (GDestroyNotify)page_free);
}

void queue_free(PageQueue *queue)
{
    while (queue->ready.length > 0)
        page_free(pop_ready(queue));
    free_spare_pages(queue);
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
            return pop_ready(queue);
        }
        /* Any number of runs may be waiting for their source, so they must not keep their pages. */
        if (queue->weight == 0 && uptime() - idle_since > SECOND)
            free_spare_pages(queue);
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
    if (queue->read_all || weight > sink->page_bytes + sink->page_bytes / 4) {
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

/* Needs the monitor. */
static bool has_room(const PageQueue *queue, size_t weight)
{
    /* A page of any size may go alone, or a huge row would wait for ever. */
    if (queue->weight == 0)
        return true;
    if (queue->weight + weight > queue->page_bytes * MAX(queue->width + 1, MIN_PAGES))
        return false;
    /* A page that a sender can take at once needs no budget, so other runs can't stop this one. */
    if (queue->sending + queue->ready.length < queue->width)
        return true;
    return ready_bytes + weight <= READY_BUDGET;
}

/* Needs the monitor. */
static bool wait_for_room(PageQueue *queue, size_t weight)
{
    int64_t deadline = uptime() + STOP_POLL;
    while (!has_room(queue, weight)) {
        if (uptime() >= deadline) {
            free_spare_pages(queue); /* the wait may be a long one */
            return false;
        }
        monitor_wait_for(&queue->monitor, STOP_POLL);
    }
    return true;
}

bool queue_wait_for_room(PageQueue *queue, size_t weight)
{
    HOLD(&queue->monitor);
    return wait_for_room(queue, weight);
}

bool queue_offer(PageQueue *queue, Page *page)
{
    size_t weight = page_weight(page);
    HOLD(&queue->monitor);
    if (!wait_for_room(queue, weight))
        return false;
    ready_bytes += weight;
    queue->weight += weight;
    g_queue_push_tail(&queue->ready, page);
    call_senders(queue);
    return true;
}

bool queue_finish(PageQueue *queue, GError **error)
{
    {
        HOLD(&queue->monitor);
        queue->read_all = true;
        free_spare_pages(queue);
        while (queue->failure == NULL && queue->ready.length > 0)
            monitor_wait(&queue->monitor);
        queue->drained = true;
        monitor_wake_all(&queue->monitor);
    }
    for (guint i = 0; i < queue->senders->len; i++)
        pthread_join(g_array_index(queue->senders, pthread_t, i), NULL);
    return queue->failure == NULL ? true : error_pass(error, &queue->failure);
}
