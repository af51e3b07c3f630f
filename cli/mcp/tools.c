#include "cli/mcp/tools.h"

/* A report costs an agent some 200 tokens. */
#define USUAL_REPORTS 10
#define MAX_REPORTS 1000

typedef struct {
    const char *name, *title, *description;
    const char *input; /* a JSON Schema */
    cJSON *(*fetch)(const Client *client, const cJSON *arguments, GError **error);
} Tool;

static cJSON *fetch_exports(const Client *client, const cJSON *arguments G_GNUC_UNUSED,
                            GError **error)
{
    return client_call(client, "GET", API_EXPORTS, NULL, NULL, error);
}

static cJSON *fetch_runs(const Client *client, const cJSON *arguments, GError **error)
{
    const char *id = json_text(arguments, "export_id");
    int64_t limit =
        json_get(arguments, "limit") != NULL ? json_integer(arguments, "limit", 0) : USUAL_REPORTS;
    if (id == NULL) {
        error_set(error, ERROR_INVALID,
                  "export_id is required: a string, as echo_list_warehouse_exports gives it");
        return NULL;
    }
    if (limit < 1 || limit > MAX_REPORTS) {
        error_set(error, ERROR_INVALID, "limit must be a whole number from 1 to %d", MAX_REPORTS);
        return NULL;
    }
    return client_reports(client, id, (int)limit, NULL, error);
}

/* clang-format off */
static const Tool TOOLS[] = {
    {"echo_list_warehouse_exports", "List warehouse exports",
     "Lists every export from Echo's Postgres, with its id, source or job, destination, schedule, "
     "status (new, ok, running, held, failing, overdue or paused) and newest report, and the "
     "sources that an export may load. Start here to see whether data is flowing. A held export "
     "sends nothing until a person decides: its field `held` gives the cause and the choices. "
     "Pass that on to the user, as these tools can't end a hold.",
     "{\"type\": \"object\", \"properties\": {}, \"additionalProperties\": false}",
     fetch_exports},
    {"echo_list_warehouse_runs", "List an export's runs",
     "Lists the reports of one export's runs, newest first: the time range, the rows read and "
     "loaded, the outcome (running, done or failed), the error and any warnings. Use it to find "
     "out why, and since when, an export is failing or held.",
     "{\"type\": \"object\", \"properties\": {"
     " \"export_id\": {\"type\": \"string\","
     "  \"description\": \"The export's id, from echo_list_warehouse_exports\"},"
     " \"limit\": {\"type\": \"integer\", \"description\": \"At most this many reports\","
     "  \"minimum\": 1, \"maximum\": " G_STRINGIFY(MAX_REPORTS) ","
     "  \"default\": " G_STRINGIFY(USUAL_REPORTS) "}},"
     " \"required\": [\"export_id\"], \"additionalProperties\": false}",
     fetch_runs},
    {0},
};
/* clang-format on */

cJSON *tools_list(void)
{
    cJSON *result = cJSON_CreateObject(), *tools = cJSON_AddArrayToObject(result, "tools");
    for (const Tool *tool = TOOLS; tool->name != NULL; tool++) {
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "name", tool->name);
        cJSON_AddStringToObject(entry, "title", tool->title);
        cJSON_AddStringToObject(entry, "description", tool->description);
        json_set(entry, "inputSchema", cJSON_Parse(tool->input));
        json_set(entry, "annotations",
                 cJSON_Parse("{\"readOnlyHint\": true, \"openWorldHint\": false}"));
        cJSON_AddItemToArray(tools, entry);
    }
    return result;
}

static bool check_names(const Tool *tool, const cJSON *arguments, GError **error)
{
    g_autoptr(cJSON) schema = cJSON_Parse(tool->input);
    for (const cJSON *each = cJSON_GetArrayItem(arguments, 0); each != NULL; each = each->next) {
        if (json_get(json_get(schema, "properties"), each->string) == NULL)
            return error_set(error, ERROR_INVALID, "%s does not take %s", tool->name, each->string);
    }
    return true;
}

cJSON *tools_call(const Client *client, const char *name, const cJSON *arguments)
{
    const Tool *tool = TOOLS;
    while (tool->name != NULL && g_strcmp0(tool->name, name) != 0)
        tool++;
    if (tool->name == NULL)
        return NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(cJSON) answer =
        check_names(tool, arguments, &error) ? tool->fetch(client, arguments, &error) : NULL;
    g_autofree char *text = answer != NULL ? json_print(answer) : g_strdup(error->message);

    cJSON *result = cJSON_CreateObject(), *content = cJSON_CreateObject();
    cJSON_AddStringToObject(content, "type", "text");
    cJSON_AddStringToObject(content, "text", text);
    cJSON_AddItemToArray(cJSON_AddArrayToObject(result, "content"), content);
    cJSON_AddBoolToObject(result, "isError", answer == NULL);
    return result;
}

void tools_print_help(FILE *out)
{
    for (const Tool *tool = TOOLS; tool->name != NULL; tool++)
        fprintf(out, "  %s\n      %s.\n", tool->name, tool->title);
}
