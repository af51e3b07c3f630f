/* The rows that a stream has recorded, as a set to look rows up in. */
#pragma once
#include "format/digest.h"
#include "store/checkpoint.h"

/* Those that may lie in after < time <= through. `*known` stays NULL if there are none, and is
 * otherwise the caller's, also after a failure. */
MUST_CHECK bool known_recall(Stream *stream, Instant after, Instant through, DigestSet **known,
                             GError **error);

/* The same rows, where equal ones count each for itself. Start one as {0}. */
typedef struct {
    DigestSet *recorded, *matched;
} Tally;

/* Those above the stream's floor. */
MUST_CHECK bool tally_recall(Tally *tally, Stream *stream, GError **error);
/* `*found` is true for a digest as many times as it was recorded. */
MUST_CHECK bool tally_match(Tally *tally, Digest digest, bool *found, GError **error);
void tally_clear(Tally *tally);
