#include "job/action.h"

static Job *load_sound(const Jobs *jobs, const char *name, GError **error)
{
    g_autoptr(Job) job = job_load(jobs, name, error);
    if (job == NULL || job->fault.cause == NULL)
        return g_steal_pointer(&job);
    error_set(error, ERROR_INVALID, "job %s has a fault: %s, line %d: %s", name, job->fault.file,
              job->fault.line, job->fault.cause);
    return NULL;
}

bool job_check(const Jobs *jobs, const char *name, GError **error)
{
    g_autoptr(Job) job = load_sound(jobs, name, error);
    return job != NULL;
}

void progress_set(Progress *progress, const char *name, const char *value)
{
    if (value == NULL)
        g_hash_table_remove(progress->variables, name);
    else
        g_hash_table_insert(progress->variables, g_strdup(name), g_strdup(value));
}

char *progress_render(const Progress *progress, const char *text, GError **error)
{
    g_autoptr(Template) template = template_parse(text);
    return template_render(template, progress->variables, error);
}

Pool *progress_source(const Progress *progress, GError **error)
{
    const char *route = progress->job->route;
    if (g_ascii_strcasecmp(route, "echo") == 0)
        return progress->jobs->loader->reads;
    g_autofree char *word = g_ascii_strup(route, -1);
    g_autofree char *setting =
        g_strdup_printf("ECHO_ROUTE_%s_URL", g_strcanon(word, G_CSET_A_2_Z G_CSET_DIGITS, '_'));
    Pool *pool = g_hash_table_lookup(progress->jobs->routes, setting);
    if (pool == NULL)
        error_set(error, ERROR_FAILED, "route %s has no database; set %s", route, setting);
    return pool;
}

Pg *progress_target(Progress *progress, GError **error)
{
    const char *url = progress->jobs->target_url;
    /* It may have been closed for idling while another action ran. */
    if (progress->target != NULL && !pg_reset(progress->target))
        g_clear_pointer(&progress->target, pg_close);
    if (url == NULL)
        error_set(error, ERROR_FAILED, "there is no target database; set ECHO_TARGET_URL");
    else if (progress->target == NULL)
        progress->target = pg_connect("ECHO_TARGET_URL", url, progress->run->stop, error);
    return progress->target;
}

static bool run_actions(Progress *progress, GError **error)
{
    const GPtrArray *actions = progress->job->actions;
    for (guint i = 0; i < actions->len; i++) {
        const Action *action = actions->pdata[i];
        if (!stop_check(progress->run->stop, error) ||
            !action->type->run(action, progress, error)) {
            g_prefix_error(error, "action %u (%s, line %d): ", i + 1, action->type->name,
                           action->line);
            return false;
        }
    }
    for (guint i = 0; i < progress->dats->len; i++) {
        if (!dat_settle(progress->dats->pdata[i], error))
            return false;
    }
    return true;
}

static Progress progress_start(const Jobs *jobs, const Job *job, Run *run)
{
    Progress progress = {jobs,
                         job,
                         run,
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                         .paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         .dats = g_ptr_array_new_with_free_func((GDestroyNotify)dat_free)};
    progress_set(&progress, "target_schema", job->schema);
    progress_set(&progress, "target_table", job->table);
    return progress;
}

static void progress_clear(Progress *progress)
{
    pg_close(progress->target);
    g_ptr_array_unref(progress->dats);
    g_hash_table_unref(progress->paths);
    g_hash_table_unref(progress->variables);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Progress, progress_clear)

bool job_run(const Jobs *jobs, Run *run, GError **error)
{
    g_autoptr(Job) job = load_sound(jobs, run->export->job, error);
    if (job == NULL)
        return false;
    g_auto(Progress) progress = progress_start(jobs, job, run);
    return run_actions(&progress, error);
}

void job_rehearse(const Jobs *jobs, const char *name, Stop *stop, Finder find, void *context)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(Job) job = load_sound(jobs, name, &fault);
    find(context, "files", job != NULL ? "ok" : "failed",
         job != NULL ? "the job's files have no fault" : fault->message);
    if (job == NULL)
        return;
    Run pretend = {.stop = stop};
    g_auto(Progress) progress = progress_start(jobs, job, &pretend);
    const char *status = "failed";
    for (guint i = 0; i < job->actions->len; i++) {
        const Action *action = job->actions->pdata[i];
        g_autofree char *label = g_strdup_printf("action %u (%s)", i + 1, action->type->name);
        g_autoptr(GError) cause = NULL;
        if (action->type->rehearse(action, &progress, &cause))
            find(context, label, "ok", "what it reads and writes can be reached");
        else
            find(context, label, status, cause->message);
        /* A script may yet make what later actions lack. */
        status = action->type == &RUNSQL_ACTION ? "warning" : status;
    }
}
