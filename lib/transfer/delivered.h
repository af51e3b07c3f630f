/* Where a source's row stands: whether it is delivered, and whether a run is to send it. */
#pragma once
#include "source/source.h"
#include "store/checkpoint.h"

typedef enum {
    ROW_WAITING,
    ROW_DELIVERED,
    ROW_SET_ASIDE,
    ROW_MISSING, /* no ordinary run will send it, and the destination is known to lack it */
} Standing;

/* What is known of one slice's rows. Start it as {0}. One thread at a time. */
typedef struct {
    const Stream *stream;
    DigestSet *recorded;      /* by the ledger; NULL for none */
    const DigestSet *present; /* the slice's */
} Knowledge;

/* Replaces `knowledge` with that of `slice`, which it borrows. */
MUST_CHECK bool knowledge_recall(Knowledge *knowledge, Stream *stream, const Slice *slice,
                                 GError **error);
void knowledge_clear(Knowledge *knowledge);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Knowledge, knowledge_clear)

/* For both, `row->id` must end with a NUL. */
MUST_CHECK bool row_standing(const Knowledge *knowledge, const Row *row, Standing *standing,
                             GError **error);
/* A load wants the rows that are waiting, a retry those set aside, and a repair those missing. */
MUST_CHECK bool row_is_wanted(const Knowledge *knowledge, const Row *row, bool *wanted,
                              GError **error);
