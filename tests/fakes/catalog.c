/* BigQuery's calls on datasets and tables. */
#include "tests/fakes/cloud.h"
#include "tests/fakes/routes.h"
#include "tests/fakes/scalars.h"

#define COLUMN_NAME                                                                              \
    "^(?!(?i)_TABLE_|_FILE_|_PARTITION|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER|_CHANGE_SEQUENCE_" \
    "NUMBER|_CHANGE_TYPE|_CHANGE_TIMESTAMP)[\\pL\\pN\\pM\\p{Pc}\\p{Pd}\\s&%=+:'<>#|]{1,300}\\z"

static const unsigned READERS = ROLE_DATA_VIEWER | ROLE_DATA_EDITOR;

static const cJSON *fields_of(const cJSON *table)
{
    return json_get(json_get(table, "schema"), "fields");
}

static const cJSON *find_field(const cJSON *fields, const char *name)
{
    const cJSON *field = cJSON_IsArray(fields) && name != NULL ? fields->child : NULL;
    while (field != NULL && g_ascii_strcasecmp(json_text(field, "name"), name) != 0)
        field = field->next;
    return field;
}

static const char *type_of(const cJSON *field)
{
    return fake_type_name(json_text(field, "type"));
}

static bool has_mode(const cJSON *field, const char *mode)
{
    const char *given = json_text(field, "mode");
    return g_ascii_strcasecmp(given != NULL ? given : "NULLABLE", mode) == 0;
}

char *fake_schema_fault(const cJSON *fields)
{
    if (!cJSON_IsArray(fields) || fields->child == NULL)
        return g_strdup("A schema or record must have fields");
    char *fault = NULL;
    for (const cJSON *field = fields->child; field != NULL && fault == NULL; field = field->next) {
        const char *name = json_text(field, "name");
        if (name == NULL || !g_regex_match_simple(COLUMN_NAME, name, 0, 0))
            fault = g_strdup_printf("Invalid field name \"%s\".", name != NULL ? name : "");
        else if (find_field(fields, name) != field)
            fault = g_strdup_printf("Field %s already exists in schema", name);
        else if (type_of(field) == NULL ||
                 !(has_mode(field, "NULLABLE") || has_mode(field, "REQUIRED") ||
                   has_mode(field, "REPEATED")))
            fault = g_strdup_printf("Invalid value for the type or mode of field %s", name);
        else if (g_str_equal(type_of(field), "RECORD"))
            fault = fake_schema_fault(json_get(field, "fields"));
    }
    return fault;
}

char *fake_change_fault(const cJSON *fields, const cJSON *changed, bool may_omit, bool may_add)
{
    const cJSON *field = NULL;
    cJSON_ArrayForEach(field, fields)
    {
        const char *name = json_text(field, "name");
        const cJSON *now = find_field(changed, name);
        if (now == NULL && (!may_omit || has_mode(field, "REQUIRED")))
            return g_strdup_printf("Field %s is missing in new schema", name);
        if (now != NULL && !g_str_equal(type_of(field), type_of(now)))
            return g_strdup_printf("Field %s has changed type from %s to %s", name, type_of(field),
                                   type_of(now));
        if (now != NULL && (has_mode(field, "REPEATED") != has_mode(now, "REPEATED") ||
                            (has_mode(field, "REQUIRED") != has_mode(now, "REQUIRED") &&
                             (may_omit || has_mode(now, "REQUIRED")))))
            return g_strdup_printf("Field %s has changed mode", name);
    }
    cJSON_ArrayForEach(field, changed)
    {
        const char *name = json_text(field, "name");
        if (find_field(fields, name) == NULL && (!may_add || has_mode(field, "REQUIRED")))
            return g_strdup_printf("Cannot add %sfields (field: %s)", may_add ? "required " : "",
                                   name);
    }
    return NULL;
}

static char *layout_fault(const cJSON *table)
{
    static const char *const TIMES[] = {"TIMESTAMP", "DATE", "DATETIME", NULL};
    static const char *const UNITS[] = {"DAY", "HOUR", "MONTH", "YEAR", NULL};
    const cJSON *partitioning = json_get(table, "timePartitioning"), *name = NULL;
    const cJSON *field = find_field(fields_of(table), json_text(partitioning, "field"));
    const char *unit = json_text(partitioning, "type");
    if (partitioning != NULL && (unit == NULL || !g_strv_contains(UNITS, unit)))
        return g_strdup("Invalid time partitioning type");
    if (json_get(partitioning, "field") != NULL &&
        (field == NULL || has_mode(field, "REPEATED") || !g_strv_contains(TIMES, type_of(field))))
        return g_strdup("The field specified for time partitioning can only be of type TIMESTAMP, "
                        "DATE or DATETIME, and must be in the schema");
    const cJSON *clustering = json_get(json_get(table, "clustering"), "fields");
    cJSON_ArrayForEach(name, clustering)
    {
        field = find_field(fields_of(table), name->valuestring);
        if (field == NULL || has_mode(field, "REPEATED") || g_str_equal(type_of(field), "JSON") ||
            cJSON_GetArraySize(clustering) > 4)
            return g_strdup("Invalid clustering fields");
    }
    return NULL;
}

char *fake_table_name(const cJSON *reference)
{
    const char *project = json_text(reference, "projectId"),
               *dataset = json_text(reference, "datasetId"),
               *table = json_text(reference, "tableId");
    return project && dataset && table ? g_strjoin(".", project, dataset, table, NULL) : NULL;
}

/* Checks the caller and the path's dataset. Returns its location, which the caller owns. */
static char *enter_dataset(Exchange *exchange, unsigned roles, const char *permission)
{
    char **ids = exchange->ids;
    g_autofree char *name = g_strjoin(".", ids[0], ids[1], NULL);
    g_autofree char *resource = ids[2] != NULL
                                    ? g_strdup_printf("Table %s:%s.%s", ids[0], ids[1], ids[2])
                                    : g_strdup_printf("Dataset %s:%s", ids[0], ids[1]);
    if (!fake_check_token(exchange, "bigquery") ||
        !fake_check_role(exchange, roles, permission, resource))
        return NULL;
    char *location = fake_dataset_location(exchange->fake->tables, name);
    if (location == NULL)
        exchange_refuse(exchange, 404, "notFound", "Not found: Dataset %s:%s", ids[0], ids[1]);
    return location;
}

static cJSON *enter_table(Exchange *exchange, unsigned roles, const char *permission)
{
    char **ids = exchange->ids;
    g_autofree char *location = enter_dataset(exchange, roles, permission);
    g_autofree char *name = g_strjoinv(".", ids);
    cJSON *table = location != NULL ? fake_table_get(exchange->fake->tables, name) : NULL;
    if (location != NULL && table == NULL)
        exchange_refuse(exchange, 404, "notFound", "Not found: Table %s:%s.%s", ids[0], ids[1],
                        ids[2]);
    return table;
}

static bool answer_table(Exchange *exchange, const char *name)
{
    FakeTables *tables = exchange->fake->tables;
    g_autoptr(cJSON) table = fake_table_get(tables, name);
    if (g_strcmp0(exchange_argument(exchange, "view"), "BASIC") != 0) {
        g_autofree char *rows =
            fake_tables_ask(tables, SQL("SELECT stand_in.rows($1)::text", name));
        cJSON_AddStringToObject(table, "numRows", rows);
    }
    return exchange_answer_json(exchange, table);
}

bool serve_dataset_get(Exchange *exchange)
{
    g_autofree char *location = enter_dataset(exchange, READERS, "bigquery.datasets.get");
    if (location == NULL)
        return false;
    g_autoptr(cJSON) dataset = cJSON_CreateObject();
    cJSON *reference = cJSON_AddObjectToObject(dataset, "datasetReference");
    cJSON_AddStringToObject(reference, "projectId", exchange->ids[0]);
    cJSON_AddStringToObject(reference, "datasetId", exchange->ids[1]);
    cJSON_AddStringToObject(dataset, "location", location);
    return exchange_answer_json(exchange, dataset);
}

bool serve_table_get(Exchange *exchange)
{
    g_autoptr(cJSON) table = enter_table(exchange, READERS, "bigquery.tables.get");
    g_autofree char *name = g_strjoinv(".", exchange->ids);
    return table != NULL && answer_table(exchange, name);
}

/* It knows only the permission to add rows. */
bool serve_table_permissions(Exchange *exchange)
{
    static const char VERB[] = ":testIamPermissions", ADD_ROWS[] = "bigquery.tables.updateData";
    char *table_id = exchange->ids[2];
    if (!g_str_has_suffix(table_id, VERB))
        return exchange_refuse(exchange, 404, "notFound", "Not Found");
    table_id[strlen(table_id) - strlen(VERB)] = '\0';
    g_autoptr(cJSON) table = enter_table(exchange, READERS, "bigquery.tables.get");
    g_autoptr(cJSON) request = table != NULL ? exchange_json(exchange) : NULL;
    if (request == NULL)
        return false;
    const cJSON *asked = json_get(request, "permissions");
    if (cJSON_GetArraySize(asked) != 1 || g_strcmp0(asked->child->valuestring, ADD_ROWS) != 0)
        return exchange_unsupported(exchange, "other permissions");
    if (exchange->fake->missing_roles & ROLE_DATA_EDITOR)
        cJSON_DeleteItemFromObject(request, "permissions");
    return exchange_answer_json(exchange, request);
}

bool serve_table_insert(Exchange *exchange)
{
    g_autofree char *location = enter_dataset(exchange, ROLE_DATA_EDITOR, "bigquery.tables.create");
    g_autoptr(cJSON) table = location != NULL ? exchange_json(exchange) : NULL;
    if (table == NULL)
        return false;
    g_autofree char *name = fake_table_name(json_get(table, "tableReference"));
    g_autofree char *dataset = g_strjoin(".", exchange->ids[0], exchange->ids[1], "", NULL);
    if (name == NULL || !g_str_has_prefix(name, dataset))
        return exchange_refuse(exchange, 400, "invalid", "Invalid tableReference");
    g_autofree char *fault = fake_schema_fault(fields_of(table));
    if (fault != NULL || (fault = layout_fault(table)) != NULL)
        return exchange_refuse(exchange, 400, "invalid", "%s", fault);
    HOLD(&exchange->fake->google->working);
    g_autoptr(cJSON) existing = fake_table_get(exchange->fake->tables, name);
    if (existing != NULL)
        return exchange_refuse(exchange, 409, "duplicate", "Already Exists: Table %s",
                               json_text(existing, "id"));
    fake_table_put(exchange->fake->tables, name, table);
    return answer_table(exchange, name);
}

bool serve_table_patch(Exchange *exchange)
{
    HOLD(&exchange->fake->google->working);
    g_autoptr(cJSON) table = enter_table(exchange, ROLE_DATA_EDITOR, "bigquery.tables.update");
    g_autoptr(cJSON) changes = table != NULL ? exchange_json(exchange) : NULL;
    if (changes == NULL)
        return false;
    const char *etag = exchange_header(exchange, "If-Match");
    if (etag != NULL && !g_str_equal(etag, json_text(table, "etag")))
        return exchange_refuse(exchange, 412, "conditionNotMet", "Precondition check failed.");
    if (json_get(changes, "timePartitioning") != NULL &&
        json_get(table, "timePartitioning") == NULL)
        return exchange_refuse(exchange, 400, "invalid",
                               "Cannot convert non partitioned table to partitioned table.");
    g_autofree char *fault = NULL;
    if (json_get(changes, "schema") != NULL &&
        ((fault = fake_schema_fault(fields_of(changes))) != NULL ||
         (fault = fake_change_fault(fields_of(table), fields_of(changes), false, true)) != NULL))
        return exchange_refuse(exchange, 400, "invalid",
                               "Provided Schema does not match Table %s. %s",
                               json_text(table, "id"), fault);
    g_autofree char *name = g_strjoinv(".", exchange->ids);
    fake_table_put(exchange->fake->tables, name, changes);
    return answer_table(exchange, name);
}

bool serve_table_delete(Exchange *exchange)
{
    g_autoptr(cJSON) table = enter_table(exchange, ROLE_DATA_EDITOR, "bigquery.tables.delete");
    if (table == NULL)
        return false;
    g_autofree char *name = g_strjoinv(".", exchange->ids);
    fake_table_drop(exchange->fake->tables, name);
    exchange_answer(exchange, 204, "");
    return true;
}
