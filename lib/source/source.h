/* Where rows come from, a slice at a time. A source's own struct starts with a Source. */
#pragma once
#include "format/columns.h"
#include "format/digest.h"
#include "format/row.h"
#include "postgres/pg.h"

typedef struct {
    char *query; /* what selects its rows */
    bool last;   /* a hint that no slice follows, which spares starting more readers */
    /* For the ledger. The slice holds every row with after < time <= through, and no row at or
     * before `horizon` can still appear. `read` may still lower `through`. */
    Instant after, through, horizon;
    /* For a repair: the ids that the destination has, as digests at ANY_TIME. Borrowed. */
    const DigestSet *present;
} Slice;

/* Takes `query`. The slice spans all time, and vouches for none of it. */
Slice *slice_new(char *query);
void slice_free(Slice *slice);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slice, slice_free)

typedef struct Source Source;
struct Source {
    const Columns *columns; /* of its binary tuples; NULL if rows pass through unopened */
    unsigned readers;       /* calls of `read` at once */
    bool lets_go; /* when the sink lags, finish a slice into a scratch file and free the database */

    /* Gives the caller the next slice, or NULL after the last. One call at a time. */
    bool (*next)(Source *source, Slice **slice, Stop *stop, GError **error);
    /* Hands over each row: a binary tuple or a line of text, without COPY's header or trailer. */
    bool (*read)(Source *source, Slice *slice, CopyHandler handle, void *context, Stop *stop,
                 GError **error);
    /* Optional. Sets the row's time, and writes its id into the empty `id`. */
    bool (*identify)(Source *source, Row *row, GString *id, GError **error);
    void (*free)(Source *source);
};

/* Accepts NULL. */
void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)
