/* Finds out whether a transaction of the target has committed, when its answer was lost. */
#pragma once
#include "postgres/pg.h"

typedef enum {
    TRANSACTION_COMMITTED,
    TRANSACTION_ABORTED,
    TRANSACTION_OPEN,
    TRANSACTION_UNKNOWN,
} TransactionOutcome;

/* Which cluster this is, and since when it has been running as it does now. Call it outside a
 * transaction. The caller owns the result. */
char *transaction_server(Pg *pg, GError **error);
/* Text that names the open transaction of `server` for good, and which the caller owns. */
char *transaction_name(Pg *pg, const char *server, GError **error);
MUST_CHECK bool transaction_ask(Pg *pg, const char *name, TransactionOutcome *outcome,
                                GError **error);
