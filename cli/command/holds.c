#include "cli/command/holds.h"

#include "cli/command/terminal.h"

static cJSON *accept_one(const Client *client, const char *id, GError **error)
{
    g_autoptr(cJSON) fields = cJSON_CreateObject();
    json_set(fields, "export_id", cJSON_CreateString(id));
    json_set(fields, "accept", cJSON_CreateTrue());
    return client_call(client, "PATCH", API_EXPORTS, fields, NULL, error);
}

cJSON *holds_accept_all(const Client *client, GError **error)
{
    g_autoptr(cJSON) listing = client_call(client, "GET", API_EXPORTS, NULL, NULL, error);
    if (listing == NULL)
        return NULL;
    g_autoptr(cJSON) accepted = cJSON_CreateArray();
    const cJSON *first = cJSON_GetArrayItem(json_get(listing, "exports"), 0);
    for (const cJSON *export = first; export != NULL; export = export->next) {
        const char *id = json_text(export, "id");
        /* Not by its status, which is "running" while a held export is tried again. */
        const char *sentence = json_text(export, "held");
        if (id == NULL || sentence == NULL)
            continue;
        cJSON *changed = accept_one(client, id, error);
        if (changed == NULL)
            return NULL;
        cJSON_AddItemToArray(accepted, changed);
        /* The answer no longer has the sentence, and the caller may never have read it. */
        terminal_say("accepted for export %s: %s", id, sentence);
    }
    return g_steal_pointer(&accepted);
}
