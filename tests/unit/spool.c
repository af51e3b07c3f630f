#include "base/spool.h"

#include "tests/support/suite.h"

static bool append_record(void *all, Bytes record, GError **error G_GNUC_UNUSED)
{
    g_string_append_printf(all, "%zu:", record.size);
    bytes_add(all, record);
    return true;
}

/* From empty records to ones that are larger than what it keeps in memory, used again and again. */
TEST(records_come_back_whole_and_in_order)
{
    GRand *random = seeded_random();
    Spool spool = {0};
    for (int round = 0; round < 30; round++) {
        g_autoptr(GString) added = g_string_new(NULL), drained = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 0, 12); count > 0; count--) {
            size_t size = g_rand_int(random) % (1U << g_rand_int_range(random, 0, 22));
            g_autofree char *record = g_strnfill(size, (char)('a' + count));
            const Bytes parts[] = {{record, size / 2}, {record + size / 2, size - size / 2}};
            ck_assert(spool_add(&spool, parts, G_N_ELEMENTS(parts), NULL));
            append_record(added, (Bytes){record, size}, NULL);
        }
        ck_assert(spool_drain(&spool, append_record, drained, NULL));
        ck_assert(g_string_equal(added, drained) && spool.size == 0);
    }
    spool_clear(&spool);
}
