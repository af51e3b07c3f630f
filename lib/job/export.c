/* do: export is one transfer: from a query into a table of the target, a file or BigQuery. */
#include "destination/postgres/upsert.h"
#include "job/imports.h"

static bool check_keys(const Action *action)
{
    char **cols = action_list(action, "cols");
    for (char **key = action_list(action, "pkcols"); cols != NULL && key != NULL && *key != NULL;
         key++) {
        if (names_find(cols, *key) < 0)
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
    if (!wanted && action_text(action, "manage_table") != NULL)
        return action_fault(action, "manage_table", "manage_table applies only with to: bigquery");
    if (!wanted)
        return true;
    if (!action_require(action, "pkcols", "the columns that tell rows apart in BigQuery"))
        return false;
    return action_require(action, "changedetection", "it tells the versions of a row apart");
}

/* The name has no position in it, so that actions may be reordered. BigQuery's has no file in it
 * either: a checkpoint that started afresh would repeat every row there. */
static bool name_checkpoint(Action *action)
{
    if (action_is(action, "to", "bigquery"))
        action->checkpoint_name =
            g_strdup_printf("bigquery %s.%s.%s", action_text(action, "project_id"),
                            action_text(action, "dataset_id"), action_text(action, "table_id"));
    else
        action->checkpoint_name =
            g_strdup_printf("%s %s %s", action->writes_dat ? "file" : "direct",
                            action_text(action, "file"), action_text(action, "ts_col"));
    for (const Action *other = action; (other = action_before(other)) != NULL;) {
        if (g_strcmp0(other->checkpoint_name, action->checkpoint_name) == 0)
            return action_fault(action, "do",
                                "the export on line %d has the same %s, and the two would share "
                                "one last timestamp",
                                other->line,
                                action_is(action, "to", "bigquery") ? "table" : "file");
    }
    return true;
}

static bool read_query(Action *action, bool timed)
{
    const char *file = action_text(action, "file");
    const char *const names[] = {TARGET_NAMES,
                                 action_text(action, "ts_col") != NULL ? "source_column_ts" : NULL,
                                 timed ? LAST_VALUE : NULL, NULL};
    if (!action_read_sql(action, "file", file, SQL_QUERY, names))
        return false;
    const SqlText *sql = action_sql(action, file);
    if (timed && sql_text_limit(sql).rows > 0 && strstr(sql->template->text, LAST_VALUE) == NULL)
        return action_fault(action, "file",
                            "the query has a LIMIT but no " LAST_VALUE_PLACEHOLDER
                            ", so it could never get past its first rows");
    return true;
}

static bool read_export(Action *action)
{
    bool direct = action_is(action, "to", "direct");
    bool timed = action_text(action, "changedetection") != NULL;
    action->writes_dat = !direct && !action_is(action, "to", "bigquery");
    if (job_is_on_bigquery(action->job))
        return action_fault(action, "do", "export reads Postgres; route bigquery is for publish");
    if (!action_require(action, "file", "the SQL file that holds the SELECT") ||
        !action_choose(action, "to", NAMES("direct", "file", "bigquery")) ||
        !action_choose(action, "changedetection", NAMES("ts")))
        return false;
    if (timed && !action_require(action, "ts_col", "the column with the time of a change"))
        return false;
    if (direct && (!action_require(action, "cols", "the target's columns, in SELECT's order") ||
                   !action_require(action, "pkcols", "the columns of the target's key")))
        return false;
    if (!check_keys(action) || !check_bigquery(action))
        return false;
    if (timed && !name_checkpoint(action))
        return false;
    return read_query(action, timed);
}

/* Sets the transfer's destination, and what follows from it. */
static bool choose_destination(const Action *action, JobContext *context, Transfer *transfer,
                               GError **error)
{
    const Job *job = action->job;
    if (action->writes_dat) {
        transfer->destination = &dat_new(context->task, context->clients->target_url)->base;
        g_ptr_array_add(context->dats, transfer->destination);
        if (!imports_address(action, context, &transfer->destination->address, error))
            return false;
        return context->task->checking ||
               imports_find_checkpoint(action, context, transfer->destination->address, error);
    }
    if (action_is(action, "to", "bigquery")) {
        BigQueryOptions options = {.name = {action_text(action, "project_id"),
                                            action_text(action, "dataset_id"),
                                            action_text(action, "table_id")},
                                   .manage_table = action_flag(action, "manage_table"),
                                   .label = job->name,
                                   .versioned = true};
        transfer->key = action_list(action, "pkcols");
        transfer->destination =
            bigquery_destination_new(context->task, &context->clients->bigquery, &options);
        return true;
    }
    Pg *target = context_target(context, error);
    if (target == NULL)
        return false;
    TargetName name = {job->schema, job->table, action_list(action, "cols")};
    transfer->mode = MODE_UPSERT;
    transfer->destination =
        upsert_destination_new(context->task, target, name, action_list(action, "pkcols"));
    return true;
}

static void sign_names(GString *text, char *const *names)
{
    g_autofree char *array = pg_array(names);
    g_string_append_printf(text, "%s\n", array != NULL ? array : "");
}

/* Of all that decides which rows the export gives, and what they hold. Checkpoints keep it, so a
 * change to this recipe would outdate every one of them. */
static char *sign(const Action *action, const char *sql)
{
    g_autofree char *route = g_ascii_strdown(action->job->route, -1);
    g_autofree char *query = sql_respaced(sql);
    g_auto(GStrv) key = g_strdupv(action_list(action, "pkcols"));
    g_autoptr(GString) text = g_string_new(NULL);
    sign_names(text, (char *[]){route, query, NULL});
    sign_names(text, action_list(action, "cols"));
    sign_names(text, action_list(action, "ts_col"));
    sign_names(text, key != NULL ? sort_names(key) : NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

static bool export_rows(const Action *action, JobContext *context, GError **error)
{
    bool timed = action->checkpoint_name != NULL;
    const char *ts_col = action_text(action, "ts_col");
    if (ts_col != NULL)
        context_set(context, "source_column_ts", ts_col);
    if (timed) /* the source fills this one in, anew for each pass */
        context_set(context, LAST_VALUE, LAST_VALUE_PLACEHOLDER);
    const SqlText *text = action_sql(action, action_text(action, "file"));
    g_autofree char *sql = template_render(text->template, context->variables, error);
    if (sql == NULL)
        return false;
    QueryLayout layout = {context_route(context, error), action_list(action, "cols"),
                          timed ? ts_col : NULL};
    if (layout.pool == NULL)
        return false;

    char *const sqls[] = {sql, NULL};
    g_autoptr(Source) source =
        timed ? changes_source_new(context->task, &layout, sql, sql_text_limit(text),
                                   context->clients->late)
              : query_source_new(context->task, &layout, sqls);
    g_autofree char *signature = sign(action, sql);
    Transfer transfer = {.name = action->checkpoint_name,
                         .origin = "job",
                         .signature = signature,
                         .mode = MODE_APPEND,
                         .source = source,
                         .start_from = INSTANT_MIN,
                         .max_bad_rows = NO_BAD_ROWS};
    if (!choose_destination(action, context, &transfer, error))
        return false;
    bool done = context_transfer(context, &transfer, error);
    if (!action->writes_dat) /* a file stays with the context, for the imports to come */
        destination_free(transfer.destination);
    if (timed && changes_first_value(source) != NULL)
        context_set(context, LAST_VALUE, changes_first_value(source));
    return done;
}

static bool perform(const Action *action, JobContext *context, GError **error)
{
    if (export_rows(action, context, error))
        return true;
    g_prefix_error(error, "%s: ", action_text(action, "file"));
    return false;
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

const ActionType EXPORT_ACTION = {"export", "eksport", KEYS, read_export, perform};
