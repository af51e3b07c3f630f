/* Where pages go. A sink's own struct starts with a Sink. See docs/architecture.md. */
#pragma once
#include "destination/page.h"
#include "format/encoder.h"
#include "store/checkpoint.h"

/* The rows staged since the last commit. */
typedef struct {
    bool full; /* the sink wants a commit before the next page */
    /* For a load job: how to find it after a crash. Borrowed from the sink. */
    const char *id, *location;
} Batch;

typedef struct Sink Sink;
struct Sink {
    _Atomic size_t page_bytes; /* a page is handed over once it weighs this much; may shrink */
    unsigned lanes;            /* calls of `send` at once. With 1, pages keep their order */
    Batch batch;

    /* Appends one row to `page->body`. Called by several readers at once, and beside `send`. */
    Fault (*add_row)(const Sink *sink, Page *page, const Row *row);
    /* Settles the fate of some or all waiting rows, and is called until none is left. Rows marked
     * STATUS_REJECTED go into `refusals` too, and make it fail with ERROR_BAD_ROW. */
    bool (*send)(Sink *sink, Page *page, GPtrArray *refusals, Stop *stop, GError **error);
    /* Optional, and needs one lane. Stores every staged row, or none. Called when the batch is
     * full, and after the last page if rows are staged. It may refuse rows as `send` does. */
    bool (*commit)(Sink *sink, GPtrArray *refusals, Stop *stop, GError **error);
    /* Discards what is staged. */
    void (*free)(Sink *sink);
};

/* Accepts NULL. */
void sink_free(Sink *sink);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sink, sink_free)

/* An array of RejectedRow that owns its members. */
GPtrArray *refusals_new(void);
/* Copies its arguments. */
void refusals_add(GPtrArray *refusals, Bytes id, Instant time, Fault fault);
