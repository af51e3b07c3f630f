/* Runs do: publish: a pipeline a year, with a slice for each partition. */
#include "destination/files/files.h"
#include "google/query.h"
#include "job/engine.h"
#include "job/publish.h"
#include "transfer/pipeline.h"

typedef struct {
    const Action *action;
    Progress *progress;
    Engine engine;
    const FileFormat *format;
    Writer *writer;
    /* Of the year in hand. */
    char **partitions;
} Publishing;

static void publishing_clear(Publishing *job)
{
    writer_free(job->writer);
    engine_clear(&job->engine);
    g_strfreev(job->partitions);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Publishing, publishing_clear)

static const char *destination(const Action *action)
{
    return action_text(action, "to") != NULL ? action_text(action, "to") : "";
}

static bool check_settings(const Action *action, const Jobs *jobs, GError **error)
{
    if (publishes_to_bucket(action))
        return jobs->loader->google != NULL ||
               error_set(error, ERROR_FAILED, "for Cloud Storage, " GOOGLE_NOT_CONFIGURED);
    return jobs->files_folder != NULL ||
           error_set(error, ERROR_FAILED,
                     "the files have nowhere to go; set ECHO_FILES_DIR, or to: gs://bucket/prefix");
}

static Writer *open_writer(const Publishing *job, GError **error)
{
    const Jobs *jobs = job->progress->jobs;
    const char *to = destination(job->action);
    if (!publishes_to_bucket(job->action)) {
        g_autofree char *root = g_build_filename(jobs->files_folder, to, NULL);
        return folder_writer_open(job->progress->run, root, error);
    }
    g_auto(GStrv) parts = g_strsplit(to + strlen(BUCKET_SCHEME), "/", 2);
    return bucket_writer_new(job->progress->run, jobs->loader->google, parts[0],
                             parts[1] != NULL ? parts[1] : "", job->format->content_type);
}

static bool set_variables(const Publishing *job, const char *year, GError **error)
{
    const char *source = action_text(job->action, "source");
    if (source == NULL)
        source = job->engine.pool == NULL ? "{{project}}.{{target_schema}}.{{target_table}}"
                                          : "{{target_schema}}.{{target_table}}";
    progress_set(job->progress, "year", year);
    progress_set(job->progress, "project", job->engine.project);
    g_autofree char *table = progress_render(job->progress, source, error);
    progress_set(job->progress, "sourceTable", table);
    return table != NULL;
}

static bool find_partitions(Publishing *job, GError **error)
{
    const char *file = action_text(job->action, "partitions");
    g_clear_pointer(&job->partitions, g_strfreev);
    if (file == NULL)
        return true;
    g_autofree char *sql =
        template_render(action_sql(job->action, file)->template, job->progress->variables, error);
    job->partitions = sql != NULL ? engine_partitions(&job->engine, sql, error) : NULL;
    if (job->partitions == NULL)
        g_prefix_error(error, "%s: ", file);
    return job->partitions != NULL;
}

typedef struct {
    const SqlText *sql;
    GHashTable *variables;
    const char *partition;
} Filling;

static bool fill(void *context, const Placeholder *placeholder, GString *out, GError **error)
{
    const Filling *filling = context;
    return g_str_equal(placeholder->name, PARTITION_ID)
               ? sql_text_append_value(filling->sql, placeholder, filling->partition, out, error)
               : fill_from_table(filling->variables, placeholder, out, error);
}

static char **write_queries(const Publishing *job, GError **error)
{
    const SqlText *sql = action_sql(job->action, action_text(job->action, "file"));
    size_t count = job->partitions != NULL ? g_strv_length(job->partitions) : 1;
    g_auto(GStrv) queries = g_new0(char *, count + 1);
    g_autoptr(GString) query = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        Filling filling = {sql, job->progress->variables,
                           job->partitions != NULL ? job->partitions[i] : NULL};
        if (!template_fill(sql->template, fill, &filling, g_string_truncate(query, 0), error))
            return NULL;
        queries[i] = g_strdup(query->str);
    }
    return g_steal_pointer(&queries);
}

/* A name in omit that matches nothing may be a misspelling, which would publish the field. */
static bool leave_fields_out(const Action *action, const PathMaker *paths, Encoder *encoder,
                             GError **error)
{
    const Columns *columns = encoder_columns(encoder);
    for (size_t i = 0; !action_flag(action, "keep_path_fields") && i < columns->count; i++)
        encoder_fit(encoder, i)->omitted = path_maker_uses(paths, i);
    for (char **name = action_list(action, "omit"); name != NULL && *name != NULL; name++) {
        ptrdiff_t index = columns_find(columns, *name);
        if (index < 0)
            return error_set(error, ERROR_FAILED, "omit has %s, which is not a field of the query",
                             *name);
        encoder_fit(encoder, (size_t)index)->omitted = true;
    }
    return true;
}

static char *write_advice(const Columns *columns, const PathMaker *paths)
{
    g_autoptr(GString) order = g_string_new(NULL);
    for (size_t i = 0; i < columns->count; i++) {
        if (path_maker_uses(paths, i))
            g_string_append_printf(order, "%s%s", order->len > 0 ? ", " : "", columns->at[i].name);
    }
    return g_strdup_printf("%s%s%smake output_path differ between years, partitions and actions, "
                           "and between the values of its fields",
                           order->len > 0 ? "end the query with ORDER BY " : "", order->str,
                           order->len > 0 ? ", and " : "");
}

static bool publish_rows(const Publishing *job, Source *source, GError **error)
{
    Progress *progress = job->progress;
    g_autoptr(PathMaker) paths =
        path_maker_new(action_text(job->action, "output_path"), source->columns,
                       progress->variables, job->partitions != NULL, error);
    g_autoptr(Encoder) encoder = encoder_new(source->columns, DIALECT_FILE, NULL);
    if (paths == NULL || !leave_fields_out(job->action, paths, encoder, error))
        return false;
    g_autofree char *advice = write_advice(source->columns, paths);
    g_autoptr(Sink) sink =
        files_sink_new(&(Filing){job->writer, job->format, encoder, paths, job->partitions,
                                 destination(job->action), progress->paths, advice});
    return pipeline_run(&(Load){progress->run, .source = source, .sink = sink}, error);
}

static bool publish_year(Publishing *job, const char *year, GError **error)
{
    if (!set_variables(job, year, error) || !find_partitions(job, error))
        return false;
    g_auto(GStrv) queries = write_queries(job, error);
    g_auto(Rows) rows = {0};
    bool done = queries != NULL &&
                (*queries == NULL || (engine_query(&job->engine, queries, &rows, error) &&
                                      publish_rows(job, rows.source, error)));
    if (!done)
        g_prefix_error(error, "%s: ", action_text(job->action, "file"));
    return done;
}

bool publish_run(const Action *action, Progress *progress, GError **error)
{
    g_auto(Publishing) job = {action, progress, .format = FILE_FORMATS};
    for (const FileFormat *format = FILE_FORMATS; format->name != NULL; format++)
        job.format = action_is(action, "format", format->name) ? format : job.format;
    run_count(&progress->run->files, 0);
    run_count(&progress->run->bytes, 0);
    if (!check_settings(action, progress->jobs, error) ||
        !engine_open(&job.engine, action, progress, error) ||
        (job.writer = open_writer(&job, error)) == NULL)
        return false;

    char **years = action_list(action, "years");
    if (years == NULL)
        return publish_year(&job, digits(instant_civil(progress->run->started_at).year).text,
                            error);
    for (; *years != NULL; years++) {
        if (!publish_year(&job, *years, error)) {
            g_prefix_error(error, "year %s: ", *years);
            return false;
        }
    }
    return true;
}

bool publish_rehearse(const Action *action, Progress *progress, GError **error)
{
    g_auto(Engine) engine = {0};
    g_auto(PooledConnection) connection = {0};
    return check_settings(action, progress->jobs, error) &&
           engine_open(&engine, action, progress, error) &&
           (engine.pool != NULL ? reading_begin(engine.pool, "", engine.stop, &connection, error)
                                : query_probe(engine.google, engine.project, engine.stop, error));
}
