#include "server/handlers.h"
#include "store/store.h"

char *fetch_health(void *pool, GError **error)
{
    if (store_ping(pool, NULL))
        return g_strdup("{\"ok\":true}");
    /* Anyone may ask, so the cause, which names hosts and roles, is kept from the answer. */
    error_set(error, ERROR_UNAVAILABLE, "Postgres is unavailable");
    return NULL;
}

bool show_health(Call *call, GError **error)
{
    return call_answer_text(call, 200, coalescer_get(call->app->health, error));
}
