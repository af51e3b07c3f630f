#include "store/tallies.h"

#include "store/store.h"

GArray *tallies_read(const Checkpoint *checkpoint, TimeRange range, GError **error)
{
    g_autoptr(PGresult) rows = store_query_patiently(
        checkpoint->store,
        SQL("SELECT day, row_count, key_sum FROM warehouse_tallies"
            " WHERE checkpoint_id = $1 AND day BETWEEN $2 AND $3 AND row_count > 0 ORDER BY day",
            checkpoint->id, instant_text(day_of(range.after + 1)).text,
            instant_text(range.through).text),
        checkpoint->stop, error);
    if (rows == NULL)
        return NULL;
    GArray *tallies = tallies_new();
    for (int i = 0; i < PQntuples(rows); i++)
        tallies_add(tallies, (Tally){pg_integer(rows, i, 0, 0), pg_integer(rows, i, 1, 0),
                                     pg_integer(rows, i, 2, 0)});
    return tallies;
}

char *tallies_read_snapshot(const Checkpoint *checkpoint, Instant day, GError **error)
{
    /* The empty snapshot has seen no transaction at all. */
    g_autoptr(PGresult) row =
        store_query_patiently(checkpoint->store,
                              SQL("SELECT coalesce((SELECT snapshot::text FROM warehouse_tallies"
                                  " WHERE checkpoint_id = $1 AND day = $2), '1:1:')",
                                  checkpoint->id, instant_text(day).text),
                              checkpoint->stop, error);
    return row != NULL ? g_strdup(pg_text(row, 0, 0)) : NULL;
}
