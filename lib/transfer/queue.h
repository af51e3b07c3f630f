/* The pages between readers and senders, bounded in bytes, and the sender threads that take them.
 * It also keeps the first failure of either side. Any thread may call. */
#pragma once
#include "destination/destination.h"

typedef struct PageQueue PageQueue;
/* Delivers a page, which it borrows. */
typedef bool (*PageSender)(void *context, Page *page, GError **error);

/* Borrows `sink`, which says how large pages are and how many may be sent at once. */
PageQueue *queue_new(const Sink *sink, Stop *parent, PageSender send, void *context);
/* Once the readers have ended: waits for the senders, and fails with the first failure. */
MUST_CHECK bool queue_finish(PageQueue *queue, GError **error);
/* After queue_finish(). */
void queue_free(PageQueue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PageQueue, queue_free)

/* Requested at the first failure, and with its parent. Borrowed. */
Stop *queue_stop(const PageQueue *queue);
/* Takes `cause`, and keeps it if it is the first. */
void queue_fail(PageQueue *queue, GError *cause);

/* An empty page, for the caller to offer or free. */
Page *queue_blank_page(PageQueue *queue);
/* Whether there is room for a page of that weight within STOP_POLL. It reserves none. */
bool queue_wait_for_room(PageQueue *queue, size_t weight);
/* Takes the page if there is room for it within STOP_POLL. */
bool queue_offer(PageQueue *queue, Page *page);
