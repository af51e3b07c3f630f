/* Postgres connections, opened on demand and used again. Any thread may call. */
#pragma once
#include "base/gate.h"
#include "base/pg.h"

typedef struct Pool Pool;

/* Copies `name` (the URL's setting) and `url`. Borrows `gate`, which limits how many connections
 * are out at once; pools that share it share the limit. */
Pool *pool_new(const char *name, const char *url, Gate *gate);
void pool_free(Pool *pool);
unsigned pool_size(const Pool *pool);

/* A connection on loan. Start one as `g_auto(Loan) loan = {0}`; that also gives it back. */
typedef struct {
    Pool *pool;
    Pg *pg;
} Loan;

/* Waits for a free place. `stop` governs that wait and all use of the connection. */
MUST_CHECK bool pool_borrow(Pool *pool, Stop *stop, Loan *loan, GError **error);
/* Rolls back an open transaction. */
void pool_return(Loan *loan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loan, pool_return)
