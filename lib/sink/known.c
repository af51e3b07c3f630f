#include "sink/known.h"

static bool expect_digests(void *context, size_t count, GError **error)
{
    DigestSet **known = context;
    *known = digest_set_new(count, error);
    return *known != NULL;
}

static bool add_digests(void *context, Bytes digests, GError **error)
{
    DigestSet **known = context;
    bool going = true;
    for (size_t at = 0; going && at + sizeof(Digest) <= digests.size; at += sizeof(Digest)) {
        Digest digest;
        memcpy(&digest, digests.data + at, sizeof digest);
        going = digest_set_add(*known, digest, error);
    }
    return going;
}

bool known_recall(Stream *stream, Instant after, Instant through, DigestSet **known, GError **error)
{
    return stream_read_digests(stream, after, through,
                               &(DigestReader){expect_digests, add_digests, known}, error);
}
