/* What the threads of one pipeline_run() share. For the files of this folder. */
#pragma once
#include "transfer/pipeline.h"

typedef struct {
    const Load *load;
    Stop *stop; /* requested at the first failure */

    Monitor planning; /* one reader at a time asks for a slice */
    size_t slices;

    Monitor monitor;
    GError *failure;
    GQueue ready, spare;     /* pages */
    size_t weight, budget;   /* of the pages that are ready or being sent */
    unsigned sending, width; /* senders at work, and how many may be */
    GArray *senders;         /* of pthread_t */
    bool drained;            /* no more pages will come */

    /* Touched only by a sink's one sender, and after it. */
    int64_t staged;
} Flow;

/* flow.c: pages between the two sides. */

void flow_init(Flow *flow, const Load *load);
/* Waits for the senders, once the readers have ended. */
void flow_drain(Flow *flow);
void flow_clear(Flow *flow);
/* Takes `cause`, and keeps it if it is the first. */
void flow_fail(Flow *flow, GError *cause);
Page *flow_blank_page(Flow *flow);
/* Queues the page and takes it, unless the uptime() `deadline` or a stop comes first. */
bool flow_offer(Flow *flow, Page *page, int64_t deadline);

/* reader.c: reads slices until there are none. `more` is called, if given, once it is clear that
 * there are several. */
void reader_work(Flow *flow, void (*more)(void *context), void *context);

/* sender.c */

MUST_CHECK bool sender_deliver(Flow *flow, Page *page, GError **error);
MUST_CHECK bool sender_commit(Flow *flow, GError **error);
/* Sets refused rows aside, or fails naming the first after the sink's `complaint`, if any. */
MUST_CHECK bool sender_set_aside(Flow *flow, const GPtrArray *refusals, const GError *complaint,
                                 GError **error);
