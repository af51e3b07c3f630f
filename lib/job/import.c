/* do: import loads the last export's .dat into a table of the target. Imports that follow one
 * another share one transaction. */
#include "destination/postgres/trial.h"
#include "job/imports.h"

static bool read_import(Action *action)
{
    if (action_dat(action) == NULL)
        return action_fault(action, "do", "import needs an export with to: file before it");
    return action_check_template(action, "table", NAMES(TARGET_NAMES));
}

static bool is_import(const Action *action)
{
    return action != NULL && action->type == &IMPORT_ACTION;
}

static TargetTable *find_table(const Action *action, const JobContext *context, GError **error)
{
    TargetTable *table = imports_find_table(action, context, error);
    if (table != NULL && action_flag(action, "replace") &&
        action_dat(action)->checkpoint_name != NULL && action_after(action) == NULL)
        task_warn(context->task, "table",
                  "replace: true after change detection leaves only this run's rows in %s. To keep "
                  "the earlier ones, use to: direct, or merge from a staging table with runsql.",
                  table->name);
    return table;
}

static bool check_import(const Action *action, JobContext *context, GError **error)
{
    if (context_target(context, error) == NULL)
        return false;
    g_autoptr(TargetTable) table = find_table(action, context, error);
    if (table == NULL)
        return false;
    /* A check goes on after an export that could not even begin. */
    const GPtrArray *dats = context->dats;
    size_t columns = dats->len > 0 ? ((const Dat *)dats->pdata[dats->len - 1])->columns : 0;
    if (!trial_import(table, columns, action_flag(action, "replace"), error))
        return false;
    task_note(context->task, "table", FINDING_OK, "%s can be written", table->name);
    return true;
}

static bool begin(JobContext *context, GError **error)
{
    if (!imports_prepare(context, error))
        return false;
    return target_begin(context->target, error);
}

static bool perform(const Action *action, JobContext *context, GError **error)
{
    Task *task = context->task;
    if (task->checking)
        return check_import(action, context, error);
    if (!is_import(action_before(action)) && !begin(context, error))
        return false;
    g_autoptr(TargetTable) table = find_table(action, context, error);
    if (table == NULL)
        return false;
    Dat *dat = context->dats->pdata[context->dats->len - 1];
    bool replace = action_flag(action, "replace");
    if (!target_import(table, dat->file, dat->columns, replace, task->stop, error))
        return false;
    if (is_import(action_after(action)))
        return true;

    if (!imports_commit(context, (Step){.action = action}, error))
        return false;
    task->loaded_rows += dat->rows;
    dat->rows = 0;
    return true;
}

static const Key KEYS[] = {{"cols", KEY_NAMES}, {"table", KEY_TEXT}, {"replace", KEY_FLAG}, {0}};

const ActionType IMPORT_ACTION = {"import", NULL, KEYS, read_import, perform};
