#include "run/source_export.h"
#include "server/definition.h"
#include "server/handlers.h"

bool show_schema(Call *call, GError **error)
{
    g_autoptr(Export) export = definition_or_export(call, definition_read_selection, error);
    if (export == NULL)
        return false;
    if (export->job != NULL)
        return error_set(error, ERROR_INVALID,
                         "export_id names a job, whose queries give its columns");
    g_autoptr(Stop) deadline = call_deadline();
    const Services *services = call->app->services;
    return call_answer(
        call, 200,
        source_export_schema(&services->clients, services->calls, export, deadline, error));
}
