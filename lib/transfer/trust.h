/* Does the checkpoint still tell the truth? It is only our own account of the destination, and the
 * two can part. Where the destination can be read, it is the authority. Where it can't, and going
 * on could lose or repeat rows, the export is held. docs/holds.md lists the cases. */
#pragma once
#include "store/succession.h"
#include "transfer/transfer.h"

/* Looks for an earlier checkpoint of the same two ends, unless this one has a history of its own.
 * Holds the export if another is using that one. Start `predecessor` as {0}. */
MUST_CHECK bool trust_find_predecessor(const Transfer *transfer, const Checkpoint *checkpoint,
                                       Predecessor *predecessor, GError **error);

/* Whether rows were delivered to a destination of this name that is no longer the one there. */
bool trust_destination_lost(const Transfer *transfer, const Checkpoint *checkpoint);
/* Fails if that is so, and only a person can say whether its rows are to be loaded again. */
MUST_CHECK bool trust_check_destination(const Transfer *transfer, const Checkpoint *checkpoint,
                                        GError **error);

/* The rest need the destination inspected and the source open, and write nothing to the store. */

/* Whether the destination can list the transfer's rows. */
MUST_CHECK bool trust_can_look(const Transfer *transfer, bool *can_look, GError **error);
/* Whether the time column has another type than the checkpoint knows, which may have moved times.
 */
bool trust_times_moved(const Transfer *transfer, const Checkpoint *checkpoint);

typedef enum {
    TRUST_GO_ON,
    TRUST_LOOK_FIRST, /* the destination may have rows above the floor that the ledger lacks */
    TRUST_START_OVER, /* the checkpoint is to be forgotten */
} Trust;

MUST_CHECK bool trust_judge(const Transfer *transfer, Checkpoint *checkpoint, Trust *trust,
                            GError **error);
/* For after a load, when the checkpoint is true of the transfer as it is now. Returns whether that
 * changes it. */
bool trust_renew(const Transfer *transfer, Checkpoint *checkpoint);
