#include "server/handlers.h"
#include "store/store.h"

bool show_health(Call *call, GError **error)
{
    /* Anyone may ask, so the cause, which names hosts and roles, is kept from the answer. */
    if (!store_ping(call->app->services->calls, NULL))
        return error_set(error, ERROR_UNAVAILABLE, "Postgres is unavailable");
    return call_answer_text(call, 200, g_strdup("{\"ok\":true}"));
}
