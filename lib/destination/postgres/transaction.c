/* A name is "<transaction id> <cluster> <timeline>/<start of the server>". */
#include "destination/postgres/transaction.h"

#include "postgres/identity.h"

enum { ID, CLUSTER, LIFE, PARTS };
#define ID_IS_IN_THE_FUTURE "22023"

static const char *or_unknown(const char *text)
{
    return text != NULL ? text : "?";
}

char *transaction_server(Pg *pg, GError **error)
{
    g_auto(Identity) identity = {0};
    if (!identity_read(pg, &identity, error))
        return NULL;
    return g_strdup_printf("%s %s/%s", or_unknown(identity.cluster), or_unknown(identity.timeline),
                           or_unknown(identity.started_at));
}

char *transaction_name(Pg *pg, const char *server, GError **error)
{
    g_autoptr(PGresult) id = pg_query(pg, SQL("SELECT pg_current_xact_id()::text", NULL), error);
    return id != NULL ? g_strjoin(" ", pg_text(id, 0, 0), server, NULL) : NULL;
}

bool transaction_ask(Pg *pg, const char *name, TransactionOutcome *outcome, GError **error)
{
    g_autofree char *server = transaction_server(pg, error);
    if (server == NULL)
        return false;
    g_autofree char *name_here = g_strconcat("0 ", server, NULL);
    g_auto(GStrv) then = g_strsplit(name, " ", PARTS);
    g_auto(GStrv) now = g_strsplit(name_here, " ", PARTS);
    *outcome = TRANSACTION_UNKNOWN;
    if (g_strv_length(then) != PARTS || !g_str_equal(then[CLUSTER], now[CLUSTER]))
        return true;

    g_autoptr(GError) cause = NULL;
    g_autoptr(PGresult) answer = pg_query(pg, SQL("SELECT pg_xact_status($1)", then[ID]), &cause);
    if (answer == NULL && !pg_failed_with(pg, ID_IS_IN_THE_FUTURE))
        return error_pass(error, &cause);
    /* A crash or a failover can lose all trace of a transaction, and then give its id to another.
     * So after one, "committed" may speak of that other. */
    bool same_life = g_str_equal(then[LIFE], now[LIFE]);
    const char *status = answer != NULL ? pg_text(answer, 0, 0) : "aborted";
    if (g_strcmp0(status, "aborted") == 0)
        *outcome = TRANSACTION_ABORTED;
    else if (g_strcmp0(status, "in progress") == 0)
        *outcome = TRANSACTION_OPEN;
    else if (g_strcmp0(status, "committed") == 0 && same_life)
        *outcome = TRANSACTION_COMMITTED;
    return true;
}
