/* do: export: what its elements may be. export_run.c moves the rows. */
#include "job/export.h"

ptrdiff_t name_index(char **names, const char *name)
{
    ptrdiff_t alike = -1;
    for (ptrdiff_t i = 0; names != NULL && names[i] != NULL; i++) {
        if (g_str_equal(names[i], name))
            return i;
        if (alike < 0 && g_ascii_strcasecmp(names[i], name) == 0)
            alike = i;
    }
    return alike;
}

static bool check_keys(const Action *action)
{
    char **cols = action_list(action, "cols");
    for (char **key = action_list(action, "pkcols"); cols != NULL && key != NULL && *key != NULL;
         key++) {
        if (name_index(cols, *key) < 0)
            return action_fault(action, "pkcols", "pkcols has %s, which is not in cols", *key);
    }
    return true;
}

static bool check_bigquery(const Action *action)
{
    static const struct {
        const char *key;
        bool (*check)(const char *id, GError **error);
    } IDS[] = {{"project_id", check_project_id},
               {"dataset_id", check_dataset_id},
               {"table_id", check_table_id}};
    bool wanted = action_is(action, "to", "bigquery");
    for (size_t i = 0; i < G_N_ELEMENTS(IDS); i++) {
        const char *key = IDS[i].key, *id = action_text(action, key);
        g_autoptr(GError) error = NULL;
        if (!wanted && id != NULL)
            return action_fault(action, key, "%s applies only with to: bigquery", key);
        if (wanted && !action_require(action, key, "it names the table for to: bigquery"))
            return false;
        if (wanted && !IDS[i].check(id, &error))
            return action_fault(action, key, "%s", error->message);
    }
    if (!wanted)
        return action_text(action, "manage_table") == NULL ||
               action_fault(action, "manage_table", "manage_table applies only with to: bigquery");
    return action_require(action, "pkcols", "the columns that tell rows apart in BigQuery") &&
           action_require(action, "changedetection", "it tells the versions of a row apart");
}

/* The name has no position in it, so that actions may be reordered. BigQuery's has no file in it
 * either: a stream that started afresh would repeat every row there. */
static bool name_stream(Action *action)
{
    if (action_is(action, "to", "bigquery"))
        action->stream_name =
            g_strdup_printf("bigquery %s.%s.%s", action_text(action, "project_id"),
                            action_text(action, "dataset_id"), action_text(action, "table_id"));
    else
        action->stream_name =
            g_strdup_printf("%s %s %s", action->writes_dat ? "file" : "direct",
                            action_text(action, "file"), action_text(action, "ts_col"));
    for (const Action *other = action; (other = action_before(other)) != NULL;) {
        if (g_strcmp0(other->stream_name, action->stream_name) == 0)
            return action_fault(action, "do",
                                "the export on line %d has the same %s, and the two would share "
                                "one last timestamp",
                                other->line,
                                action_is(action, "to", "bigquery") ? "table" : "file");
    }
    return true;
}

static bool check_limit(const Action *action)
{
    const SqlText *sql = action_sql(action, action_text(action, "file"));
    return sql_text_limit(sql).rows == 0 || strstr(sql->template->text, LAST_VALUE) != NULL ||
           action_fault(action, "file",
                        "the query has a LIMIT but no " LAST_VALUE_PLACEHOLDER
                        ", so it could never get past its first rows");
}

static bool check(Action *action)
{
    bool direct = action_is(action, "to", "direct");
    bool timed = action_text(action, "changedetection") != NULL;
    const char *const names[] = {TARGET_NAMES,
                                 action_text(action, "ts_col") != NULL ? "source_column_ts" : NULL,
                                 timed ? LAST_VALUE : NULL, NULL};
    action->writes_dat = !direct && !action_is(action, "to", "bigquery");
    if (job_is_on_bigquery(action->job))
        return action_fault(action, "do", "export reads Postgres; route bigquery is for publish");
    return action_require(action, "file", "the SQL file that holds the SELECT") &&
           action_choose(action, "to", NAMES("direct", "file", "bigquery")) &&
           action_choose(action, "changedetection", NAMES("ts")) &&
           (!timed || action_require(action, "ts_col", "the column with the time of a change")) &&
           (!direct || (action_require(action, "cols", "the target's columns, in SELECT's order") &&
                        action_require(action, "pkcols", "the columns of the target's key"))) &&
           check_keys(action) && check_bigquery(action) && (!timed || name_stream(action)) &&
           action_read_sql(action, "file", action_text(action, "file"), SQL_QUERY, names) &&
           (!timed || check_limit(action));
}

static const Key KEYS[] = {
    {"file", KEY_LIST},
    {"cols", KEY_NAMES},
    {"pkcols", KEY_NAMES},
    {"changedetection", KEY_TEXT},
    {"ts_col", KEY_TEXT},
    {"to", KEY_TEXT},
    {"project_id", KEY_TEXT},
    {"dataset_id", KEY_TEXT},
    {"table_id", KEY_TEXT},
    {"manage_table", KEY_FLAG},
    {0},
};

const ActionType EXPORT_ACTION = {"export", "eksport", KEYS, check, export_run, export_rehearse};
