/* do: import loads the last export's .dat into a table of the target, in one transaction. */
#include "destination/postgres/target.h"
#include "job/action.h"

static const Action *find_export(const Action *action)
{
    while (action != NULL && !action->writes_dat)
        action = action_before(action);
    return action;
}

static bool read_import(Action *action)
{
    if (find_export(action) == NULL)
        return action_fault(action, "do", "import needs an export with to: file before it");
    return action_check_template(action, "table", NAMES(TARGET_NAMES));
}

static TargetTable *find_table(const Action *action, JobContext *context, GError **error)
{
    const char *given = action_text(action, "table");
    g_autofree char *text =
        context_render(context, given != NULL ? given : "{{target_table}}", error);
    if (text == NULL)
        return NULL;
    Pg *target = context_target(context, error);
    if (target == NULL)
        return NULL;
    g_auto(GStrv) parts = g_strsplit(text, ".", 2);
    TargetName name = {action->job->schema, parts[0], action_list(action, "cols")};
    if (parts[1] != NULL)
        name = (TargetName){parts[0], parts[1], name.columns};
    if (name.columns == NULL)
        name.columns = action_list(find_export(action), "cols");
    return target_table_find(target, name, error);
}

static bool perform(const Action *action, JobContext *context, GError **error)
{
    Task *task = context->task;
    const GPtrArray *dats = context->dats, *actions = action->job->actions;
    Dat none = {0}; /* a check goes on after an export that could not even begin */
    Dat *dat = dats->len > 0 ? dats->pdata[dats->len - 1] : &none;
    bool replace = action_flag(action, "replace");
    g_autoptr(TargetTable) table = find_table(action, context, error);
    if (table == NULL || !target_import(table, dat->file, dat->columns, replace, task->stop, error))
        return false;

    task->loaded_rows += dat->rows;
    dat->rows = 0;
    task_note(task, "table", FINDING_OK, "%s can be written", table->name);
    if (replace && find_export(action)->checkpoint_name != NULL &&
        action == actions->pdata[actions->len - 1])
        task_warn(task, "table",
                  "replace: true after change detection leaves only this run's rows in %s. To keep "
                  "the earlier ones, use to: direct, or merge from a staging table with runsql.",
                  table->name);
    return true;
}

static const Key KEYS[] = {{"cols", KEY_NAMES}, {"table", KEY_TEXT}, {"replace", KEY_FLAG}, {0}};

const ActionType IMPORT_ACTION = {"import", NULL, KEYS, read_import, perform};
