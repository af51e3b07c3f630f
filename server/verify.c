#include "run/verify.h"
#include "server/fields.h"
#include "server/handlers.h"

bool verify_export(Call *call, GError **error)
{
    Verification wanted = {.from = INSTANT_MIN, .to = INSTANT_MAX};
    if (!field_export_id(call->fields, &wanted.export_id, error) ||
        !field_time(call->fields, "from", &wanted.from, error) ||
        !field_time(call->fields, "to", &wanted.to, error) ||
        !field_flag(call->fields, "repair", &wanted.repair, error))
        return false;
    if (wanted.to != INSTANT_MAX && strchr(json_text(call->fields, "to"), ':') == NULL)
        wanted.to += DAY - 1; /* a date means all of that day */
    return call_answer(call, 200, verify(call->app->runner, call->app->services, &wanted, error));
}
