#include "server/definition.h"
#include "server/handlers.h"
#include "source/table.h"

bool show_schema(Call *call, GError **error)
{
    g_autoptr(Export) export = definition_or_export(call, definition_read_selection, error);
    if (export == NULL)
        return false;
    if (export->job != NULL)
        return error_set(error, ERROR_INVALID,
                         "export_id names a job, whose queries give its columns");
    g_autoptr(Stop) deadline = call_deadline();
    g_auto(Table) table = {0};
    return table_open(&table, call->app->services->calls, export, deadline, error) &&
           call_answer(call, 200, columns_schema(table.base.columns));
}
