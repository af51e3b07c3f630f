/* do: publish: what its elements may be. publish_run.c moves the rows. */
#include "job/publish.h"

#include "destination/files/path.h"

bool publishes_to_bucket(const Action *action)
{
    const char *to = action_text(action, "to");
    return to != NULL && g_ascii_strncasecmp(to, BUCKET_SCHEME, strlen(BUCKET_SCHEME)) == 0;
}

static bool check_path(const Action *action, const char *key, const char *path)
{
    g_autoptr(GError) error = NULL;
    return path_check(path, &error) || action_fault(action, key, "%s %s", key, error->message);
}

static bool check_destination(const Action *action)
{
    const char *to = action_text(action, "to");
    if (to == NULL)
        return true;
    bool bucket = publishes_to_bucket(action);
    g_autofree char *place = g_strdup(bucket ? to + strlen(BUCKET_SCHEME) : to);
    bool sound = bucket ? g_regex_match_simple("^[a-z0-9][-a-z0-9_.]{1,220}(/|\\z)", place, 0, 0)
                        : *place != '/' && strstr(place, ":/") == NULL;
    if (!sound || strstr(place, "{{") != NULL)
        return action_fault(action, "to",
                            "to must be gs://bucket/prefix, or a folder within ECHO_FILES_DIR, "
                            "without placeholders; got %s",
                            to);
    if (g_str_has_suffix(place, "/"))
        place[strlen(place) - 1] = '\0';
    return check_path(action, "to", place);
}

/* Its names are checked against the query's fields, at the run. */
static bool check_output_path(const Action *action)
{
    const char *path = action_text(action, "output_path");
    g_autoptr(Template) template = template_parse(path);
    size_t openings = 0;
    for (const char *at = path; (at = strstr(at, "{{")) != NULL; at += 2)
        openings++;
    return check_path(action, "output_path", path) &&
           (openings == template->count ||
            action_fault(action, "output_path",
                         "output_path has a {{ that starts no placeholder like {{ .field }}"));
}

static bool check_years(const Action *action)
{
    for (char **year = action_list(action, "years"); year != NULL && *year != NULL; year++) {
        if (!g_regex_match_simple("^[0-9]{4}\\z", *year, 0, 0))
            return action_fault(action, "years", "years must be a list like [2025, 2026]; got %s",
                                *year);
    }
    return true;
}

static bool check(Action *action)
{
    SqlKind kind = job_is_on_bigquery(action->job) ? SQL_BIGQUERY : SQL_QUERY;
    const char *project = action_text(action, "project");
    const char *partitions = action_text(action, "partitions");
    const char *has_project = project != NULL || kind == SQL_BIGQUERY ? "project" : NULL;
    g_autoptr(GError) error = NULL;
    if (kind == SQL_BIGQUERY && project != NULL && !check_project_id(project, &error))
        return action_fault(action, "project", "%s", error->message);
#define COMMON TARGET_NAMES, "year"
    return action_require(action, "file", "the SQL file that holds the SELECT") &&
           action_require(action, "output_path", "the path of each file") &&
           action_choose(action, "format", NAMES("array", "lines", "object")) &&
           check_output_path(action) && check_destination(action) && check_years(action) &&
           action_check_template(action, "source", NAMES(COMMON, has_project)) &&
           (partitions == NULL || action_read_sql(action, "partitions", partitions, kind,
                                                  NAMES(COMMON, "sourceTable", has_project))) &&
           action_read_sql(action, "file", action_text(action, "file"), kind,
                           partitions != NULL
                               ? NAMES(COMMON, "sourceTable", PARTITION_ID, has_project)
                               : NAMES(COMMON, "sourceTable", has_project));
}

static const Key KEYS[] = {
    {"file", KEY_TEXT},       {"output_path", KEY_TEXT}, {"project", KEY_TEXT},
    {"location", KEY_TEXT},   {"source", KEY_TEXT},      {"years", KEY_NAMES},
    {"partitions", KEY_TEXT}, {"omit", KEY_NAMES},       {"keep_path_fields", KEY_FLAG},
    {"format", KEY_TEXT},     {"to", KEY_TEXT},          {0},
};

const ActionType PUBLISH_ACTION = {"publish", NULL, KEYS, check, publish_run, publish_rehearse};
