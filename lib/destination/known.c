#include "destination/known.h"

static bool expect_digests(void *context, size_t count, GError **error)
{
    DigestSet **known = context;
    *known = digest_set_new(count, error);
    return *known != NULL;
}

static bool add_each(DigestSet *set, Bytes digests, bool (*add)(DigestSet *, Digest, GError **),
                     GError **error)
{
    bool going = true;
    for (size_t at = 0; going && at + sizeof(Digest) <= digests.size; at += sizeof(Digest)) {
        Digest digest;
        memcpy(&digest, digests.data + at, sizeof digest);
        going = add(set, digest, error);
    }
    return going;
}

static bool add_digests(void *context, Bytes digests, GError **error)
{
    return add_each(*(DigestSet **)context, digests, digest_set_add, error);
}

bool known_recall(Stream *stream, Instant after, Instant through, DigestSet **known, GError **error)
{
    return stream_read_digests(stream, after, through,
                               &(DigestReader){expect_digests, add_digests, known}, error);
}

static Digest copy_of(Digest digest, int64_t number)
{
    return digest_of((Bytes){(const char *)&digest, sizeof digest}, number);
}

/* Copies are numbered from 0 without gaps, so the first that is absent is found by halving. */
static bool next_copy(const DigestSet *set, Digest digest, Digest *copy, GError **error)
{
    int64_t low = 0, high = INT64_MAX;
    while (low < high) {
        int64_t number = high == INT64_MAX ? 2 * low : low + (high - low) / 2;
        bool found = false;
        if (!digest_set_find(set, copy_of(digest, number), &found, error))
            return false;
        if (found)
            low = number + 1;
        else
            high = number;
    }
    *copy = copy_of(digest, low);
    return true;
}

static bool add_copy(DigestSet *set, Digest digest, GError **error)
{
    Digest copy;
    return next_copy(set, digest, &copy, error) && digest_set_add(set, copy, error);
}

static bool expect_copies(void *context, size_t count, GError **error)
{
    Tally *tally = context;
    return expect_digests(&tally->recorded, count, error) &&
           expect_digests(&tally->matched, count, error);
}

static bool add_copies(void *context, Bytes digests, GError **error)
{
    return add_each(((Tally *)context)->recorded, digests, add_copy, error);
}

bool tally_recall(Tally *tally, Stream *stream, GError **error)
{
    return stream_read_digests(stream, stream->floor, INSTANT_MAX,
                               &(DigestReader){expect_copies, add_copies, tally}, error);
}

bool tally_match(Tally *tally, Digest digest, bool *found, GError **error)
{
    Digest copy;
    *found = false;
    return tally->matched == NULL || (next_copy(tally->matched, digest, &copy, error) &&
                                      digest_set_find(tally->recorded, copy, found, error) &&
                                      (!*found || digest_set_add(tally->matched, copy, error)));
}

void tally_clear(Tally *tally)
{
    g_clear_pointer(&tally->recorded, digest_set_free);
    g_clear_pointer(&tally->matched, digest_set_free);
}
