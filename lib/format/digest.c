#include "format/digest.h"

#include "base/scratch.h"

#include <openssl/sha.h>
#include <unistd.h>

enum { MAX_SLOTS_IN_MEMORY = (8 << 20) / sizeof(Digest), SLOTS_PER_READ = 16 };

/* Open addressing, a third empty at least. A digest is random already, and all zeros marks an empty
 * slot. A search that runs off the end goes on into spare slots, so it never has to wrap. */
struct DigestSet {
    size_t homes, slots, room;
    Digest *memory;
    FILE *file;
};

Digest digest_of(Bytes id, Instant time)
{
    uint64_t big_endian = htobe64((uint64_t)time);
    unsigned char sum[SHA256_DIGEST_LENGTH];
    SHA256_CTX context; /* the EVP calls allocate, and this runs for every row */
    SHA256_Init(&context);
    SHA256_Update(&context, &big_endian, sizeof big_endian);
    SHA256_Update(&context, id.data, id.size);
    SHA256_Final(sum, &context);
    Digest digest;
    memcpy(&digest, sum, sizeof digest);
    return digest;
}

DigestSet *digest_set_new(size_t capacity, GError **error)
{
    g_autoptr(DigestSet) set = g_new0(DigestSet, 1);
    set->room = capacity;
    set->homes = capacity + capacity / 2 + 1;
    set->slots = set->homes + MIN(capacity, 4096) + SLOTS_PER_READ;
    if (set->slots <= MAX_SLOTS_IN_MEMORY) {
        set->memory = g_new0(Digest, set->slots);
        return g_steal_pointer(&set);
    }
    set->file = scratch_open(error);
    bool made = set->file != NULL &&
                (ftruncate(fileno(set->file), (off_t)(set->slots * sizeof(Digest))) == 0 ||
                 scratch_failed(error));
    return made ? g_steal_pointer(&set) : NULL;
}

void digest_set_free(DigestSet *set)
{
    if (set == NULL)
        return;
    if (set->file != NULL)
        fclose(set->file);
    g_free(set->memory);
    g_free(set);
}

static bool overfull(GError **error)
{
    return error_set(error, ERROR_FAILED, "more rows came than were counted; try again");
}

/* Finds the slot that holds `digest`, or the empty one where it belongs. */
static bool probe(const DigestSet *set, Digest digest, size_t *slot, bool *found, GError **error)
{
    Digest buffer[SLOTS_PER_READ];
    for (*slot = digest.words[0] % set->homes; *slot + SLOTS_PER_READ <= set->slots;) {
        const Digest *stretch = set->memory != NULL ? set->memory + *slot : buffer;
        if (set->memory == NULL && pread(fileno(set->file), buffer, sizeof buffer,
                                         (off_t)(*slot * sizeof digest)) != sizeof buffer)
            return scratch_failed(error);
        for (size_t i = 0; i < SLOTS_PER_READ; i++, ++*slot) {
            *found = memcmp(&stretch[i], &digest, sizeof digest) == 0;
            if (*found || (stretch[i].words[0] | stretch[i].words[1]) == 0)
                return true;
        }
    }
    return overfull(error);
}

bool digest_set_add(DigestSet *set, Digest digest, GError **error)
{
    size_t slot;
    bool found = false;
    if (!probe(set, digest, &slot, &found, error) || found)
        return found;
    if (set->room == 0)
        return overfull(error);
    set->room--;
    if (set->memory != NULL) {
        set->memory[slot] = digest;
        return true;
    }
    return pwrite(fileno(set->file), &digest, sizeof digest, (off_t)(slot * sizeof digest)) ==
               sizeof digest ||
           scratch_failed(error);
}

bool digest_set_find(const DigestSet *set, Digest digest, bool *found, GError **error)
{
    size_t slot;
    return probe(set, digest, &slot, found, error);
}
