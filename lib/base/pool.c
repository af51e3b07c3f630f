#include "base/pool.h"

#include "base/monitor.h"

struct Pool {
    Monitor monitor;
    char *name, *url;
    Gate *gate;
    GQueue idle;
};

Pool *pool_new(const char *name, const char *url, Gate *gate)
{
    Pool *pool = g_new(Pool, 1);
    *pool = (Pool){MONITOR_INIT, g_strdup(name), g_strdup(url), .gate = gate};
    return pool;
}

static Pg *take_idle(Pool *pool)
{
    HOLD(&pool->monitor);
    return g_queue_pop_head(&pool->idle);
}

void pool_free(Pool *pool)
{
    if (pool == NULL)
        return;
    for (Pg *pg; (pg = take_idle(pool)) != NULL;)
        pg_close(pg);
    g_free(pool->name);
    g_free(pool->url);
    g_free(pool);
}

unsigned pool_size(const Pool *pool)
{
    return gate_places(pool->gate);
}

bool pool_borrow(Pool *pool, Stop *stop, Loan *loan, GError **error)
{
    if (!gate_enter(pool->gate, stop, error))
        return false;
    Pg *pg;
    while ((pg = take_idle(pool)) != NULL && !pg_reset(pg))
        pg_close(pg);
    if (pg == NULL)
        pg = pg_connect(pool->name, pool->url, stop, error);
    if (pg == NULL) {
        gate_leave(pool->gate);
        return false;
    }
    pg_set_stop(pg, stop);
    *loan = (Loan){pool, pg};
    return true;
}

void pool_return(Loan *loan)
{
    if (loan->pg == NULL)
        return;
    if (pg_reset(loan->pg)) {
        pg_set_stop(loan->pg, NULL);
        HOLD(&loan->pool->monitor);
        g_queue_push_head(&loan->pool->idle, loan->pg);
    } else {
        pg_close(loan->pg);
    }
    gate_leave(loan->pool->gate);
    *loan = (Loan){0};
}
