/* What the ledger knows a row by: 128 bits made of its id and time. Stored, so never changed. */
#pragma once
#include "base/bytes.h"
#include "base/instant.h"

typedef struct {
    uint64_t words[2];
} Digest;

enum { ANY_TIME = 0 }; /* for a digest of the id alone */

Digest digest_of(Bytes id, Instant time);

/* A set of bounded memory: a large one lives in a scratch file. Any thread may search it while
 * none adds. */
typedef struct DigestSet DigestSet;

/* With room for `capacity` digests; adding more fails. */
DigestSet *digest_set_new(size_t capacity, GError **error);
void digest_set_free(DigestSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DigestSet, digest_set_free)

MUST_CHECK bool digest_set_add(DigestSet *set, Digest digest, GError **error);
MUST_CHECK bool digest_set_find(const DigestSet *set, Digest digest, bool *found, GError **error);
