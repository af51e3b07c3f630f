#include "google/jobs.h"

#include "google/tables.h"

#define EMPTY_LABEL "echo_warehouse_empty" /* in case such a job comes back without a count */
#define CONTENT_TYPE "application/octet-stream"
#define LONGEST_JOB (7 * HOUR)        /* BigQuery ends one after 6 */
#define LONGEST_UNSEEN (200 * SECOND) /* a new job can be missing from jobs.get for a while */

typedef struct {
    GoogleRequest request;
    char *url, *doing, *needs;
} JobRequest;

static JobRequest job_request(const LoadJob *job, char *url)
{
    const TableName *name = &job->table;
    JobRequest made = {
        .doing = g_strdup_printf("BigQuery load job %s into %s.%s.%s", job->id, name->project,
                                 name->dataset, name->table),
        .needs = g_strdup_printf(JOB_USER " and " DATA_EDITOR, name->project, name->dataset)};
    made.url = url;
    made.request = (GoogleRequest){{"GET", .url = url}, made.doing, made.needs};
    return made;
}

static void job_request_clear(JobRequest *request)
{
    g_free(request->url);
    g_free(request->doing);
    g_free(request->needs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobRequest, job_request_clear)

static JobRequest insertion(Google *google, const LoadJob *job)
{
    return job_request(job, google_url(google, GOOGLE_BIGQUERY,
                                       "/upload/bigquery/v2/projects/{}/jobs", job->table.project));
}

static cJSON *describe(const LoadJob *job)
{
    cJSON *resource = cJSON_CreateObject();
    cJSON *reference = cJSON_AddObjectToObject(resource, "jobReference");
    cJSON_AddStringToObject(reference, "projectId", job->table.project);
    cJSON_AddStringToObject(reference, "jobId", job->id);
    cJSON_AddStringToObject(reference, "location", job->location);
    cJSON *load =
        cJSON_AddObjectToObject(cJSON_AddObjectToObject(resource, "configuration"), "load");
    json_set(load, "destinationTable", bigquery_table_reference(&job->table));
    cJSON_AddStringToObject(load, "sourceFormat", "NEWLINE_DELIMITED_JSON");
    cJSON_AddStringToObject(load, "createDisposition", "CREATE_NEVER");
    cJSON_AddStringToObject(load, "writeDisposition", "WRITE_APPEND");
    return resource;
}

Upload *load_job_start(Google *google, const LoadJob *job, Stop *stop, GError **error)
{
    g_auto(JobRequest) insert = insertion(google, job);
    g_autoptr(cJSON) resource = describe(job);
    return upload_start(google, &insert.request, resource, CONTENT_TYPE, stop, error);
}

static cJSON *fetch(Google *google, const LoadJob *job, Stop *stop, GError **error)
{
    g_auto(JobRequest) get = job_request(
        job, google_url(google, GOOGLE_BIGQUERY, "/bigquery/v2/projects/{}/jobs/{}?location={}",
                        job->table.project, job->id, job->location));
    return google_json(google, &get.request, NULL, stop, error);
}

cJSON *load_job_await(Google *google, const LoadJob *job, cJSON *resource, Stop *stop,
                      GError **error)
{
    g_autoptr(cJSON) latest = resource;
    int64_t start = uptime();
    for (int polls = 0; g_strcmp0(json_text(json_get(latest, "status"), "state"), "DONE") != 0;
         polls++) {
        /* Each pause adds a quarter to the wait, so a job's end is seen soon at little cost. */
        int64_t waited = uptime() - start;
        int64_t pause = CLAMP(waited / 4, 20 * MILLISECOND, 10 * SECOND);
        if (polls > 0 && !stop_sleep(stop, pause, error))
            return NULL;
        g_autoptr(GError) cause = NULL;
        cJSON_Delete(latest);
        latest = fetch(google, job, stop, &cause);
        if (latest != NULL &&
            (waited > LONGEST_JOB || !json_text(json_get(latest, "status"), "state")))
            error_set(&cause, ERROR_FAILED,
                      "BigQuery does not say what became of load job %s; the next run asks again",
                      job->id);
        if (cause != NULL && (!error_is(cause, ERROR_NOT_FOUND) || waited > LONGEST_UNSEEN))
            return error_pass_null(error, &cause);
    }
    return g_steal_pointer(&latest);
}

cJSON *load_job_resolve(Google *google, const LoadJob *job, Stop *stop, GError **error)
{
    g_autoptr(GError) cause = NULL;
    cJSON *resource = fetch(google, job, stop, &cause);
    if (error_is(cause, ERROR_NOT_FOUND)) {
        g_clear_error(&cause);
        g_auto(JobRequest) insert = insertion(google, job);
        g_autoptr(cJSON) empty = describe(job);
        cJSON_AddStringToObject(cJSON_AddObjectToObject(json_get(empty, "configuration"), "labels"),
                                EMPTY_LABEL, "true");
        resource =
            upload_whole(google, &insert.request, empty, CONTENT_TYPE, bytes_of(""), stop, &cause);
    }
    if (resource != NULL || error_is(cause, ERROR_CONFLICT))
        return load_job_await(google, job, resource, stop, error);
    return error_pass_null(error, &cause);
}

/* `entry` is one of a list of jobs. Others' jobs, and those into other tables, are passed over. */
static bool await_if_ours(Google *google, const TableName *table, const cJSON *entry, Stop *stop,
                          GError **error)
{
    const cJSON *reference = json_get(entry, "jobReference");
    const cJSON *load = json_get(json_get(entry, "configuration"), "load");
    g_autoptr(cJSON) ours = bigquery_table_reference(table);
    LoadJob job = {*table, json_text(reference, "jobId"), json_text(reference, "location")};
    if (job.id == NULL || job.location == NULL || !g_str_has_prefix(job.id, LOAD_JOB_PREFIX) ||
        !cJSON_Compare(json_get(load, "destinationTable"), ours, true))
        return true;
    g_autoptr(cJSON) ended = load_job_await(google, &job, NULL, stop, error);
    return ended != NULL;
}

bool load_jobs_await_all(Google *google, const TableName *table, Stop *stop, GError **error)
{
    g_autofree char *needs = g_strdup_printf(JOB_USER, table->project);
    for (g_autofree char *token = g_strdup(""); token != NULL;) {
        g_autofree char *url =
            google_url(google, GOOGLE_BIGQUERY,
                       "/bigquery/v2/projects/{}/jobs?projection=full&stateFilter=pending"
                       "&stateFilter=running&pageToken={}",
                       table->project, token);
        GoogleRequest request = {{"GET", .url = url}, "listing BigQuery's open jobs", needs};
        g_autoptr(cJSON) page = google_json(google, &request, NULL, stop, error);
        if (page == NULL)
            return false;
        for (const cJSON *entry = cJSON_GetArrayItem(json_get(page, "jobs"), 0); entry != NULL;
             entry = entry->next) {
            if (!await_if_ours(google, table, entry, stop, error))
                return false;
        }
        g_free(token);
        token = g_strdup(json_text(page, "nextPageToken"));
    }
    return true;
}

static const cJSON *error_result(const cJSON *resource)
{
    return json_get(json_get(resource, "status"), "errorResult");
}

int64_t load_job_rows(const cJSON *resource)
{
    const cJSON *statistics = json_get(json_get(resource, "statistics"), "load");
    bool empty =
        json_get(json_get(json_get(resource, "configuration"), "labels"), EMPTY_LABEL) != NULL;
    return error_result(resource) != NULL || empty ? 0 : json_integer(statistics, "outputRows", -1);
}

bool load_job_check(const LoadJob *job, const cJSON *resource, GError **error)
{
    g_auto(JobRequest) about = job_request(job, NULL);
    return error_result(resource) == NULL ||
           google_job_failed(&about.request, error_result(resource), error);
}
