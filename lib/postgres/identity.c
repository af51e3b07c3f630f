#include "postgres/identity.h"

static const char CLUSTER[] = "SELECT system_identifier::text FROM pg_control_system()";
static const char DATABASE[] =
    "SELECT concat_ws(' ', oid, to_regclass('warehouse_migrations')::oid)"
    " FROM pg_database WHERE datname = current_database()";
static const char TIMELINE[] =
    "SELECT CASE WHEN pg_is_in_recovery()"
    " THEN upper(lpad(to_hex((pg_control_recovery()).min_recovery_end_timeline), 8, '0'))"
    " ELSE left(pg_walfile_name(pg_current_wal_lsn()), 8) END";
static const char STARTED_AT[] = "SELECT extract(epoch FROM pg_postmaster_start_time())::text";

/* Each question is a statement of its own, so that one which is refused costs no other's answer. */
static bool ask(Pg *pg, const char *question, char **answer, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(PGresult) result = pg_query(pg, SQL(question, NULL), &cause);
    if (result == NULL && !error_is(cause, ERROR_FAILED))
        return error_pass(error, &cause);
    *answer = result != NULL ? g_strdup(pg_text(result, 0, 0)) : NULL;
    return true;
}

bool identity_read(Pg *pg, Identity *identity, GError **error)
{
    if (!ask(pg, CLUSTER, &identity->cluster, error) ||
        !ask(pg, DATABASE, &identity->database, error))
        return false;
    if (!ask(pg, TIMELINE, &identity->timeline, error))
        return false;
    return ask(pg, STARTED_AT, &identity->started_at, error);
}

void identity_clear(Identity *identity)
{
    g_free(identity->cluster);
    g_free(identity->database);
    g_free(identity->timeline);
    g_free(identity->started_at);
}
