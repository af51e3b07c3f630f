#include "server/definition.h"
#include "server/fields.h"
#include "server/handlers.h"
#include "source/table.h"

static Export *subject(const Call *call, GError **error)
{
    const char *id = NULL;
    if (!field_given(call->fields, "export_id")) {
        g_autoptr(cJSON) selection = definition_read_selection(call, error);
        return selection != NULL ? export_from_json(selection) : NULL;
    }
    if (cJSON_GetArraySize(call->fields) > 1) {
        error_set(error, ERROR_INVALID,
                  "export_id stands alone: the export has its own source and lists");
        return NULL;
    }
    return field_export_id(call->fields, &id, error)
               ? exports_get(call->app->services->calls, id, error)
               : NULL;
}

bool show_schema(Call *call, GError **error)
{
    g_autoptr(Export) export = subject(call, error);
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
