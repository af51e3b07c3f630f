/* Finds jobs and their files in ECHO_JOBS_DIR, and nothing outside it. */
#include "job/action.h"

#include <errno.h>
#include <sys/stat.h>

enum { LARGEST_FILE = 4 << 20, NAME_PARTS = 3 };

static char *find_root(const Jobs *jobs, GError **error)
{
    if (jobs->folder == NULL) {
        error_set(error, ERROR_INVALID, "job needs ECHO_JOBS_DIR, which this server does not have");
        return NULL;
    }
    g_autofree char *inside = g_strconcat(jobs->folder, "/.", NULL);
    char *root = realpath(inside, NULL);
    if (root == NULL)
        error_set(error, ERROR_FAILED, "cannot read ECHO_JOBS_DIR, %s: %s", jobs->folder,
                  g_strerror(errno));
    return root;
}

/* Links are followed as long as they end inside the root, as those of a mounted volume do. */
static const char *find_file(const Job *job, const char *file, char **path)
{
    g_auto(GStrv) parts = g_strsplit(file, "/", -1);
    if (*file == '/' || g_strv_contains((const char *const *)parts, ".."))
        return "it must be in the job's own folder";
    g_autofree char *given = g_build_filename(job->root, job->folder, file, NULL);
    g_autofree char *within = g_build_filename(job->root, "/", NULL);
    struct stat status;
    if ((*path = realpath(given, NULL)) == NULL || stat(*path, &status) != 0)
        return g_strerror(errno);
    if (!g_str_has_prefix(*path, within))
        return "it links to a file outside ECHO_JOBS_DIR";
    if (!S_ISREG(status.st_mode))
        return "it is not a plain file";
    return status.st_size > LARGEST_FILE ? "it is larger than 4 MiB" : NULL;
}

GString *job_read(const Job *job, const char *file, GError **error)
{
    g_autofree char *path = NULL, *content = NULL;
    g_autoptr(GError) cause = NULL;
    size_t size = 0;
    const char *obstacle = find_file(job, file, &path);
    if (obstacle == NULL && g_file_get_contents(path, &content, &size, &cause))
        return g_string_new_len(content, (gssize)size);
    error_set(error, ERROR_INVALID, "cannot read %s: %s", file,
              obstacle != NULL ? obstacle : cause->message);
    return NULL;
}

bool job_fault(Job *job, const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    job->fault.cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    job->fault.file = g_build_filename(job->folder, file, NULL);
    job->fault.line = line;
    return false;
}

/* A file with a name that is nearly right counts, so that its job shows up with a fault. */
static bool holds_job(const char *root, const char *folder)
{
    bool found = false;
    for (const char *const *name = NAMES(JOB_FILE, "job.yml"); *name != NULL; name++) {
        g_autofree char *path = g_build_filename(root, folder, *name, NULL);
        found |= g_file_test(path, G_FILE_TEST_EXISTS);
    }
    return found;
}

static Job *job_in(const char *root, const char *folder)
{
    g_auto(GStrv) parts = g_strsplit(folder, "/", NAME_PARTS);
    Job *job = g_new(Job, 1);
    *job = (Job){.root = g_strdup(root),
                 .name = g_strjoinv(".", parts),
                 .folder = g_strdup(folder),
                 .route = g_strdup(parts[0]),
                 .schema = g_strdup(parts[1]),
                 .table = g_strdup(parts[2]),
                 .actions = g_ptr_array_new_with_free_func((GDestroyNotify)action_free)};
    if (strchr(folder, '.') != NULL || !g_utf8_validate(folder, -1, NULL))
        job_fault(job, JOB_FILE, 1, "the names of a job's folders must be UTF-8, without a dot");
    else
        job_file_read(job);
    return job;
}

Job *job_load(const Jobs *jobs, const char *name, GError **error)
{
    if (!g_regex_match_simple("^[^./]+\\.[^./]+\\.[^./]+\\z", name, G_REGEX_RAW, 0)) {
        error_set(error, ERROR_INVALID, "job must be a name like route.schema.table; got %.200s",
                  name);
        return NULL;
    }
    g_autofree char *root = find_root(jobs, error);
    g_autofree char *folder = g_strdelimit(g_strdup(name), ".", '/');
    if (root != NULL && holds_job(root, folder))
        return job_in(root, folder);
    if (root != NULL)
        error_set(error, ERROR_INVALID,
                  "job %.200s does not exist: ECHO_JOBS_DIR has no %.200s/" JOB_FILE, name, folder);
    return NULL;
}

void job_free(Job *job)
{
    if (job == NULL)
        return;
    char *texts[] = {job->root,   job->name,  job->folder,     job->route,
                     job->schema, job->table, job->fault.file, job->fault.cause};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_ptr_array_unref(job->actions);
    g_free(job);
}

bool job_is_on_bigquery(const Job *job)
{
    return g_ascii_strcasecmp(job->route, "bigquery") == 0;
}

static void find_jobs(const char *root, const char *folder, int depth, GPtrArray *folders)
{
    if (depth == NAME_PARTS) {
        if (holds_job(root, folder))
            g_ptr_array_add(folders, g_strdup(folder));
        return;
    }
    g_autofree char *path = g_build_filename(root, folder, NULL);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    for (const char *name; listing != NULL && (name = g_dir_read_name(listing)) != NULL;) {
        g_autofree char *inner = g_build_filename(folder, name, NULL);
        if (*name != '.')
            find_jobs(root, inner, depth + 1, folders);
    }
}

static void add_text(cJSON *object, const char *key, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    cJSON_AddStringToObject(object, key, valid);
}

static cJSON *describe(const Job *job)
{
    cJSON *entry = cJSON_CreateObject();
    add_text(entry, "name", job->name);
    cJSON *actions = cJSON_AddArrayToObject(entry, "actions");
    for (guint i = 0; i < job->actions->len; i++) {
        const Action *action = job->actions->pdata[i];
        cJSON_AddItemToArray(actions, cJSON_CreateString(action->type->name));
    }
    if (job->fault.cause == NULL) {
        cJSON_AddNullToObject(entry, "fault");
        return entry;
    }
    cJSON *fault = cJSON_AddObjectToObject(entry, "fault");
    add_text(fault, "file", job->fault.file);
    cJSON_AddNumberToObject(fault, "line", job->fault.line);
    add_text(fault, "cause", job->fault.cause);
    return entry;
}

static int by_name(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

cJSON *jobs_list(const Jobs *jobs, GError **error)
{
    if (jobs->folder == NULL)
        return cJSON_CreateArray();
    g_autofree char *root = find_root(jobs, error);
    if (root == NULL)
        return NULL;
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    find_jobs(root, "", 0, folders);
    g_ptr_array_sort(folders, by_name);
    cJSON *list = cJSON_CreateArray();
    for (guint i = 0; i < folders->len; i++) {
        g_autoptr(Job) job = job_in(root, folders->pdata[i]);
        cJSON_AddItemToArray(list, describe(job));
    }
    return list;
}
