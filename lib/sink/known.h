/* The rows that a stream has recorded, as a set to look rows up in. */
#pragma once
#include "format/digest.h"
#include "store/stream.h"

/* Those that may lie in after < time <= through. `*known` stays NULL if there are none, and is
 * otherwise the caller's, also after a failure. */
MUST_CHECK bool known_recall(Stream *stream, Instant after, Instant through, DigestSet **known,
                             GError **error);
