#include "run/source_export.h"
#include "server/definition.h"
#include "server/fields.h"
#include "server/handlers.h"
#include "transfer/database.h"

char *fetch_exports(void *pool, GError **error)
{
    return exports_list(pool, error);
}

bool list_exports(Call *call, GError **error)
{
    g_autofree char *exports = coalescer_get(call->app->exports, error);
    if (exports == NULL)
        return false;
    cJSON *answer = cJSON_CreateObject();
    cJSON_AddRawToObject(answer, "exports", exports);
    cJSON *sources = cJSON_AddArrayToObject(answer, "sources");
    for (const EchoSource *source = ECHO_SOURCES; source->name != NULL; source++)
        cJSON_AddItemToArray(sources, cJSON_CreateString(source->name));
    cJSON_AddStringToObject(answer, "access", call->read_only ? "read" : "full");
    return call_answer(call, 200, answer);
}

bool create_export(Call *call, GError **error)
{
    Pool *pool = call->app->services->calls;
    g_autoptr(cJSON) definition = definition_read(call, error);
    if (definition == NULL)
        return false;
    g_autoptr(Stop) deadline = call_deadline();
    const char *source = json_text(definition, "source");
    FirstLook look = {.marks = NO_MARKS};
    cJSON *export = NULL;
    if (source == NULL || source_export_first_look(pool, source, deadline, &look, error))
        export = exports_create(pool, definition, source != NULL ? &look : NULL, error);
    marks_clear(&look.marks);
    g_strfreev(look.columns);
    if (export == NULL)
        return false;
    database_introduce(pool, json_text(export, "id"), deadline);
    return call_answer(call, 201, export);
}

bool change_export(Call *call, GError **error)
{
    Pool *pool = call->app->services->calls;
    const char *id = NULL;
    g_autoptr(Export) export =
        field_export_id(call->fields, &id, error) ? exports_get(pool, id, error) : NULL;
    g_autoptr(cJSON) changes = export != NULL ? definition_read_changes(call, export, error) : NULL;
    return changes != NULL && call_answer(call, 200, exports_update(pool, id, changes, error));
}

bool remove_export(Call *call, GError **error)
{
    const char *id = NULL;
    return field_export_id(call->fields, &id, error) &&
           call_answer(call, 200, exports_remove(call->app->services->calls, id, error));
}
