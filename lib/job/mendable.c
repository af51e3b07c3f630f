/* A finding is only a message. So the action's tables are looked up once more here, where
 * Postgres's reason can be seen. */
#include "job/mendable.h"

#include "job/imports.h"
#include "postgres/select.h"

/* The SQLSTATE of a missing table, column and schema. */
#define MISSING NAMES("42P01", "42703", "3F000")

/* No value decides which tables a query names, unless the job has it by now. */
static bool fill(void *variables, const Placeholder *placeholder, GString *out,
                 GError **error G_GNUC_UNUSED)
{
    const char *value = g_hash_table_lookup(variables, placeholder->name);
    if (g_str_equal(placeholder->name, LAST_VALUE))
        value = "2000-01-01";
    g_string_append(out, value != NULL ? value : "0");
    return true;
}

static void try_query(const SqlText *sql, const JobContext *context, GStrvBuilder *messages)
{
    g_auto(Select) select = {context_route(context, NULL), .settings = ""};
    g_autoptr(GString) query = g_string_new(NULL);
    if (select.pool == NULL || !template_fill(sql->template, fill, context->variables, query, NULL))
        return;
    g_auto(PooledConnection) connection = {0};
    if (!select_connect(&select, context->task->stop, &connection, NULL))
        return;
    g_autoptr(GError) cause = NULL;
    if (select_describe(&select, &connection, query->str, &cause) || connection.pg == NULL)
        return;
    if (g_strv_contains(MISSING, pg_sqlstate(connection.pg)))
        g_strv_builder_add(messages, cause->message);
}

static void try_queries(const Action *action, const JobContext *context, GStrvBuilder *messages)
{
    g_autoptr(GList) files = g_hash_table_get_values(action->files);
    for (const GList *file = files; file != NULL; file = file->next) {
        const SqlText *sql = file->data;
        if (sql->kind == SQL_QUERY)
            try_query(sql, context, messages);
    }
}

/* These look only in the catalog, so they fail only for what is not there, or for an outage. */
static void try_table(const Action *action, JobContext *context, GStrvBuilder *messages)
{
    if (context_target(context, NULL) == NULL)
        return;
    g_autoptr(GError) cause = NULL;
    g_autoptr(TargetTable) table = imports_find_table(action, context, &cause);
    char **pkcols = action_list(action, "pkcols");
    if (table != NULL && (pkcols == NULL || target_table_check_key(table, pkcols, &cause)))
        return;
    if (error_is(cause, ERROR_FAILED))
        g_strv_builder_add(messages, cause->message);
}

char **mendable_failures(const Action *action, JobContext *context)
{
    g_autoptr(GStrvBuilder) messages = g_strv_builder_new();
    if (action->type == &IMPORT_ACTION || action_is(action, "to", "direct"))
        try_table(action, context, messages);
    try_queries(action, context, messages);
    for (char **year = action_list(action, "years"); year != NULL && *year != NULL; year++) {
        context_set(context, "year", *year);
        try_queries(action, context, messages);
    }
    return g_strv_builder_end(messages);
}
