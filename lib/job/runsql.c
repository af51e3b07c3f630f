/* do: runsql runs files of SQL in the target, each as one transaction unless it says otherwise. */
#include "job/action.h"

static bool check(Action *action)
{
    bool timed = false;
    for (const Action *earlier = action; (earlier = action_before(earlier)) != NULL;)
        timed |= action_is(earlier, "changedetection", "ts");
    const char *const names[] = {TARGET_NAMES, timed ? "source_column_ts" : NULL, LAST_VALUE, NULL};
    if (!action_require(action, "file", "the file or files of SQL to run"))
        return false;
    for (char **file = action_list(action, "file"); *file != NULL; file++) {
        if (!action_read_sql(action, "file", *file, SQL_SCRIPT, names))
            return false;
    }
    return true;
}

/* The two times are equal only in the first statement of a transaction. */
static bool check_ended(Pg *target, GError **error)
{
    g_autoptr(PGresult) first = pg_script(target, "SELECT now() = statement_timestamp()", error);
    return first != NULL &&
           (g_str_equal(PQgetvalue(first, 0, 0), "t") ||
            error_set(error, ERROR_FAILED, "a BEGIN has no COMMIT, so its work was rolled back"));
}

/* The limit is kept here: a SET LOCAL would end at the script's own COMMIT, and forbid VACUUM. */
static bool run_script(Pg *target, const char *script, Stop *stop, GError **error)
{
    g_autoptr(Stop) limited = stop_new(stop);
    stop_expire_at(limited, uptime() + 6 * HOUR,
                   "it had not ended after 6 hours; look for a lock in the target");
    pg_set_stop(target, limited);
    bool done = stop_check(limited, error) && pg_execute(target, script, error) &&
                check_ended(target, error);
    pg_set_stop(target, stop);
    return done;
}

static bool run(const Action *action, Progress *progress, GError **error)
{
    for (char **file = action_list(action, "file"); *file != NULL; file++) {
        g_autofree char *script =
            template_render(action_sql(action, *file)->template, progress->variables, error);
        Pg *target = script != NULL ? progress_target(progress, error) : NULL;
        if (target == NULL || !run_script(target, script, progress->run->stop, error)) {
            g_prefix_error(error, "%s: ", *file);
            return false;
        }
    }
    return true;
}

static bool rehearse(const Action *action G_GNUC_UNUSED, Progress *progress, GError **error)
{
    return progress_target(progress, error) != NULL;
}

static const Key KEYS[] = {{"file", KEY_LIST}, {0}};

const ActionType RUNSQL_ACTION = {"runsql", NULL, KEYS, check, run, rehearse};
