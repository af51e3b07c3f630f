#include "source/reading.h"

#include "store/store.h"

/* With row security off, a policy raises an error where it would have hidden rows. */
static const char BEGIN[] =
    "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; SET LOCAL statement_timeout = '6h';"
    "SET LOCAL lock_timeout = '60s'; SET LOCAL idle_in_transaction_session_timeout = '60s';"
    "SET LOCAL row_security = off; SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601;"
    "SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex;"
    "SELECT " DECLARE_HARMLESS ", CASE WHEN current_setting('transaction_timeout', true) <> '0'"
    " THEN set_config('transaction_timeout', '0', true) END;";

bool reading_begin(Pool *pool, const char *settings, Stop *stop, PooledConnection *connection,
                   GError **error)
{
    g_autofree char *script = g_strconcat(BEGIN, settings, NULL);
    return pool_borrow(pool, stop, connection, error) && pg_execute(connection->pg, script, error);
}
