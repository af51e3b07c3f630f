#include "postgres/identity.h"

#define CLUSTER "SELECT system_identifier::text FROM pg_control_system()"
#define DATABASE                                                           \
    "SELECT concat_ws(' ', oid, to_regclass('warehouse_migrations')::oid)" \
    " FROM pg_database WHERE datname = current_database()"
#define TIMELINE                                                                           \
    "SELECT CASE WHEN pg_is_in_recovery()"                                                 \
    " THEN upper(lpad(to_hex((pg_control_recovery()).min_recovery_end_timeline), 8, '0'))" \
    " ELSE left(pg_walfile_name(pg_current_wal_lsn()), 8) END"
#define STARTED_AT "SELECT extract(epoch FROM pg_postmaster_start_time())::text"

/* Puts each column of the answer in its place. If the server refuses, they all stay NULL. */
static bool ask(Pg *pg, const char *question, char **const *places, size_t count, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(PGresult) answer = pg_query(pg, SQL(question, NULL), &cause);
    if (answer == NULL && !error_is(cause, ERROR_FAILED))
        return error_pass(error, &cause);
    for (size_t i = 0; answer != NULL && i < count; i++)
        *places[i] = g_strdup(pg_text(answer, 0, (int)i));
    return true;
}

bool identity_read(Pg *pg, Identity *identity, GError **error)
{
    static const char *const QUESTIONS[] = {CLUSTER, DATABASE, TIMELINE, STARTED_AT};
    char **const places[] = {&identity->cluster, &identity->database, &identity->timeline,
                             &identity->started_at};
    if (!ask(pg, "SELECT (" CLUSTER "), (" DATABASE "), (" TIMELINE "), (" STARTED_AT ")", places,
             G_N_ELEMENTS(places), error))
        return false;
    if (identity->database != NULL)
        return true;
    /* One question that is refused must not cost the others their answers. */
    for (size_t i = 0; i < G_N_ELEMENTS(QUESTIONS); i++) {
        if (!ask(pg, QUESTIONS[i], places + i, 1, error))
            return false;
    }
    return true;
}

void identity_clear(Identity *identity)
{
    g_free(identity->cluster);
    g_free(identity->database);
    g_free(identity->timeline);
    g_free(identity->started_at);
}
