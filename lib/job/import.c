/* do: import loads the last export's .dat into a table of the target, in one transaction. */
#include "destination/postgres/import.h"
#include "job/action.h"
#include "source/lines.h"
#include "transfer/pipeline.h"

static const Action *find_export(const Action *action)
{
    while (action != NULL && !action->writes_dat)
        action = action_before(action);
    return action;
}

static bool check(Action *action)
{
    if (find_export(action) == NULL)
        return action_fault(action, "do", "import needs an export with to: file before it");
    return action_check_template(action, "table", NAMES(TARGET_NAMES));
}

static TargetTable *find_table(const Action *action, Progress *progress, GError **error)
{
    const char *given = action_text(action, "table");
    g_autofree char *name =
        progress_render(progress, given != NULL ? given : "{{target_table}}", error);
    Pg *target = name != NULL ? progress_target(progress, error) : NULL;
    if (target == NULL)
        return NULL;
    g_auto(GStrv) parts = g_strsplit(name, ".", 2);
    char **cols = action_list(action, "cols");
    return target_table_find(target, parts[1] != NULL ? parts[0] : action->job->schema,
                             parts[1] != NULL ? parts[1] : parts[0],
                             cols != NULL ? cols : action_list(find_export(action), "cols"), error);
}

static bool run(const Action *action, Progress *progress, GError **error)
{
    Dat *dat = progress->dats->pdata[progress->dats->len - 1];
    g_autoptr(TargetTable) table = find_table(action, progress, error);
    g_autoptr(Sink) sink =
        table != NULL ? append_begin(table, action_flag(action, "replace"), error) : NULL;
    if (sink == NULL)
        return false;
    g_autoptr(Source) source = lines_source_new(dat_file(dat));
    Run uncounted = {.stop = progress->run->stop}; /* the export has counted these rows */
    if (!pipeline_run(&(Load){&uncounted, .source = source, .sink = sink}, error) ||
        !append_commit(sink, progress->run->stop, error))
        return false;
    if (action_flag(action, "replace") && find_export(action)->stream_name != NULL &&
        action == action->job->actions->pdata[action->job->actions->len - 1])
        run_warn(progress->run,
                 "replace: true after change detection leaves only this run's rows in %s. To keep "
                 "the earlier ones, use to: direct, or merge from a staging table with runsql.",
                 table->name);
    dat_count_loaded(dat);
    return true;
}

static bool rehearse(const Action *action, Progress *progress, GError **error)
{
    g_autoptr(TargetTable) table = find_table(action, progress, error);
    return table != NULL;
}

static const Key KEYS[] = {{"cols", KEY_NAMES}, {"table", KEY_TEXT}, {"replace", KEY_FLAG}, {0}};

const ActionType IMPORT_ACTION = {"import", NULL, KEYS, check, run, rehearse};
