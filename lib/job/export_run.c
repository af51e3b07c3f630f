/* Runs do: export, as a query's source and one of three sinks. */
#include "destination/bigquery/table.h"
#include "destination/postgres/upsert.h"
#include "job/export.h"
#include "transfer/pipeline.h"

typedef struct {
    const Action *action;
    Progress *progress;
    Run *run;
    char *sql;         /* still with its {{last_value_ts}} */
    char *first_sql;   /* as it is at the very first run */
    char *only_sql[2]; /* `sql` as a list */
    Select *query;
    GArray *keys; /* of size_t: the places of pkcols among the query's columns */
    Stream *stream;
    Source *source;
    const Sink *upsert; /* borrowed */
} Exporting;

static void exporting_clear(Exporting *job)
{
    source_free(job->source);
    stream_free(job->stream);
    g_array_unref(job->keys);
    select_free(job->query);
    g_free(job->sql);
    g_free(job->first_sql);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Exporting, exporting_clear)

static bool timed(const Exporting *job)
{
    return job->action->stream_name != NULL;
}

/* ts_col also stands in SQL, where it may be qualified or quoted. */
static char *bare_name(const char *ts_col)
{
    const char *dot = strrchr(ts_col, '.');
    return g_strstrip(g_strdelimit(g_strdup(dot != NULL ? dot + 1 : ts_col), "\"", ' '));
}

/* Lays `cols` over the query's columns, and finds the timestamp among them or after them. */
static bool match_columns(Exporting *job, GError **error)
{
    Select *query = job->query;
    char **cols = action_list(job->action, "cols");
    const char *ts_col = action_text(job->action, "ts_col");
    query->kept = cols != NULL ? g_strv_length(cols) : query->count;
    g_autofree char *name = timed(job) ? bare_name(ts_col) : NULL;
    bool may_follow = timed(job) && cols != NULL && name_index(cols, name) < 0;
    bool extra = may_follow && query->count == query->kept + 1;
    if (query->count != query->kept && !extra)
        return error_set(
            error, ERROR_FAILED, "the SELECT has %zu columns and cols has %zu; they must match%s",
            query->count, query->kept, may_follow ? ", but for a timestamp after the others" : "");
    for (size_t i = 0; cols != NULL && i < query->kept; i++) {
        g_free(query->names[i]);
        query->names[i] = g_strdup(cols[i]);
    }
    if (!timed(job))
        return true;

    ptrdiff_t stamp = extra ? (ptrdiff_t)query->kept : name_index(query->names, name);
    if (stamp < 0)
        return error_set(error, ERROR_FAILED,
                         "ts_col %s must be in %s, or be one more column of the SELECT after "
                         "those of cols",
                         ts_col, cols != NULL ? "cols" : "the SELECT");
    return select_set_stamp(query, (size_t)stamp, ts_col, error);
}

static bool prepare(Exporting *job, GError **error)
{
    const Action *action = job->action;
    Progress *progress = job->progress;
    if (action_text(action, "ts_col") != NULL)
        progress_set(progress, "source_column_ts", action_text(action, "ts_col"));
    if (timed(job))
        progress_set(progress, LAST_VALUE, LAST_VALUE_PLACEHOLDER);
    const SqlText *sql = action_sql(action, action_text(action, "file"));
    job->sql = template_render(sql->template, progress->variables, error);
    Pool *pool = job->sql != NULL ? progress_source(progress, error) : NULL;
    if (pool == NULL)
        return false;
    job->only_sql[0] = job->sql;
    job->first_sql = changes_first_sql(job->sql);
    job->query = select_describe(pool, job->first_sql, job->run->stop, error);
    return job->query != NULL && match_columns(job, error);
}

static Source *open_changes(Exporting *job, Stream *stream, Instant saved, GError **error)
{
    ChangesPlan plan = {
        .query = job->query,
        .sql = job->sql,
        .limit = sql_text_limit(action_sql(job->action, action_text(job->action, "file"))),
        .keys = job->keys,
        .stream = stream,
        .saved = saved,
        .late = job->progress->jobs->loader->late,
    };
    Source *source = changes_open(&plan, error);
    if (source != NULL)
        progress_set(job->progress, LAST_VALUE, changes_first_value(source));
    return source;
}

/* Into a table. Its last timestamp is not the stream's floor, which could never be taken back. */

static bool save(Exporting *job, Instant last, GError **error)
{
    stream_remember_time(job->stream, "saved", last);
    return stream_save(job->stream, error);
}

static bool save_batch(void *context, GError **error)
{
    Exporting *job = context;
    return save(job, changes_safe_value(job->source, upsert_whole_through(job->upsert)), error);
}

/* A table that was made anew has none of the rows, and reading them again repeats nothing. */
static void notice_new_table(Exporting *job, const TargetTable *table)
{
    g_autoptr(cJSON) before = stream_recall(job->stream, "target");
    if (before != NULL && !g_str_equal(before->valuestring, table->oid)) {
        run_warn(job->run, "The target's %s was made anew, so this run read every row again.",
                 table->name);
        stream_remember(job->stream, "saved", cJSON_CreateNull());
        stream_remember(job->stream, "reached", cJSON_CreateNull());
    }
    stream_remember(job->stream, "target", cJSON_CreateString(table->oid));
}

static bool upsert_changes(Exporting *job, const TargetTable *table, Sink *sink, GError **error)
{
    job->stream = stream_open(job->run, job->action->stream_name, error);
    if (job->stream == NULL)
        return false;
    job->upsert = sink;
    notice_new_table(job, table);
    Instant saved = stream_recall_time(job->stream, "saved");
    job->source = open_changes(job, job->stream, saved, error);
    if (job->source == NULL)
        return false;
    if (pipeline_run(&(Load){job->run, job->source, sink, .committed = save_batch, .context = job},
                     error))
        return save(job, changes_safe_value(job->source, INSTANT_MAX), error);
    /* Without order, what the batches saved vouches for nothing. */
    if (changes_were_unordered(job->source))
        save(job, saved, NULL);
    return false;
}

static TargetTable *find_table(const Exporting *job, GError **error)
{
    const Action *action = job->action;
    Pg *target = progress_target(job->progress, error);
    g_autoptr(TargetTable) table =
        target != NULL ? target_table_find(target, action->job->schema, action->job->table,
                                           action_list(action, "cols"), error)
                       : NULL;
    return table != NULL && target_table_check_key(table, action_list(action, "pkcols"), error)
               ? g_steal_pointer(&table)
               : NULL;
}

static bool to_table(Exporting *job, GError **error)
{
    g_autoptr(TargetTable) table = find_table(job, error);
    if (table == NULL || !select_convert(job->query, table->types, job->run->stop, error))
        return false;
    g_autoptr(Sink) sink = upsert_sink_new(table, job->query->form == FORM_BINARY);
    if (timed(job))
        return upsert_changes(job, table, sink, error);
    job->source = select_source_new(job->query, job->only_sql);
    return pipeline_run(&(Load){job->run, .source = job->source, .sink = sink}, error);
}

/* Into a file. */

static bool to_file(Exporting *job, GError **error)
{
    Dat *dat = dat_new(job->run, error);
    if (dat == NULL)
        return false;
    g_ptr_array_add(job->progress->dats, dat);
    if (timed(job)) {
        Stream *stream = dat_open_stream(dat, job->action->stream_name, error);
        job->source = stream != NULL ? open_changes(job, stream, stream->floor, error) : NULL;
        if (job->source == NULL)
            return false;
        dat_remember_after(dat, changes_settled(job->source));
    } else {
        job->source = select_source_new(job->query, job->only_sql);
    }
    Run uncounted = {.stop = job->run->stop}; /* the file counts the rows that it keeps */
    if (!pipeline_run(&(Load){&uncounted, .source = job->source, .sink = dat_sink(dat)}, error))
        return false;
    return dat_close(dat, timed(job) ? changes_safe_value(job->source, INSTANT_MAX) : INSTANT_MIN,
                     error);
}

/* Into BigQuery. */

static Source *open_versions(void *context, Stream *stream, GError **error)
{
    Exporting *job = context;
    return select_open(job->query, job->first_sql, job->run->stop, error)
               ? open_changes(job, stream, stream->floor, error)
               : NULL;
}

static bool find_keys(Exporting *job, GError **error)
{
    for (char **key = action_list(job->action, "pkcols"); *key != NULL; key++) {
        size_t index = (size_t)name_index(job->query->names, *key);
        if (index >= job->query->kept)
            return error_set(error, ERROR_FAILED, "pkcols has %s, which the SELECT lacks", *key);
        g_array_append_val(job->keys, index);
    }
    return true;
}

static Destination destination_of(const Exporting *job)
{
    const Action *action = job->action;
    const Select *query = job->query;
    return (Destination){
        .name = {action_text(action, "project_id"), action_text(action, "dataset_id"),
                 action_text(action, "table_id")},
        .label = action->job->name,
        .versioned = true,
        .manage_table = action_flag(action, "manage_table"),
        .time_column = query->stamp < query->kept ? query->names[query->stamp] : NULL,
    };
}

static bool to_bigquery(Exporting *job, GError **error)
{
    Delivery delivery = {
        .loader = job->progress->jobs->loader,
        .run = job->run,
        .stream_name = job->action->stream_name,
        .destination = destination_of(job),
        .open_source = open_versions,
        .context = job,
    };
    return find_keys(job, error) && deliver(&delivery, error);
}

static bool look_at_bigquery(Exporting *job, GError **error)
{
    const Loader *loader = job->progress->jobs->loader;
    Destination destination = destination_of(job);
    Way way = WAY_STADO;
    if (!find_keys(job, error) || !select_open(job->query, job->first_sql, job->run->stop, error) ||
        !delivery_way(loader, NULL, destination.manage_table, &way, error))
        return false;
    if (loader->google == NULL)
        return true;
    destination.manage_table &= way == WAY_GOOGLE;
    g_autoptr(GError) cause = NULL;
    g_autoptr(cJSON) table =
        bigquery_get_table(loader->google, &destination.name, job->run->stop, &cause);
    if (error_is(cause, ERROR_NOT_FOUND))
        return destination.manage_table || bigquery_table_absent(&destination, cause, error);
    if (table == NULL) /* Stado has credentials of its own */
        return way == WAY_STADO || error_pass(error, &cause);
    g_autoptr(Encoder) encoder = encoder_new(&job->query->opened, DIALECT_LOAD, "");
    g_autoptr(cJSON) missing = cJSON_CreateArray();
    return bigquery_table_fit(&destination, table, encoder, missing, error);
}

static bool to_destination(Exporting *job, GError **error)
{
    if (job->action->writes_dat)
        return to_file(job, error);
    return action_is(job->action, "to", "direct") ? to_table(job, error) : to_bigquery(job, error);
}

static bool look_at_destination(Exporting *job, GError **error)
{
    if (action_is(job->action, "to", "bigquery"))
        return look_at_bigquery(job, error);
    g_autoptr(TargetTable) table = job->action->writes_dat ? NULL : find_table(job, error);
    return job->action->writes_dat || table != NULL;
}

static bool prepare_and(bool (*step)(Exporting *job, GError **error), const Action *action,
                        Progress *progress, GError **error)
{
    g_auto(Exporting) job = {action, progress, progress->run,
                             .keys = g_array_new(false, false, sizeof(size_t))};
    if (prepare(&job, error) && step(&job, error))
        return true;
    g_prefix_error(error, "%s: ", action_text(action, "file"));
    return false;
}

bool export_run(const Action *action, Progress *progress, GError **error)
{
    return prepare_and(to_destination, action, progress, error);
}

bool export_rehearse(const Action *action, Progress *progress, GError **error)
{
    return prepare_and(look_at_destination, action, progress, error);
}
