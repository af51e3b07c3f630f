#include "server/definition.h"

#include "run/source_export.h"
#include "server/fields.h"

enum { MAX_HOURS = 1000000, LONGEST_NAME = 200, MAX_BAD_ROWS = 10000, MAX_COLUMNS = 1600 };
#define CLOCK_SLACK MINUTE /* for a caller whose "now" is a little ahead of ours */

/* Each step checks some of the fields `in`, and copies them to `out` in their stored form. */

static bool read_source(const cJSON *in, cJSON *out, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const EchoSource *each = ECHO_SOURCES; each->name != NULL; each++)
        g_string_append_printf(names, "%s%s", each != ECHO_SOURCES ? ", " : "", each->name);
    if (!field_given(in, "source"))
        return error_set(error, ERROR_INVALID,
                         "source is required: the Echo table to load, one of %s", names->str);
    g_autofree char *name = field_shown(in, "source");
    const EchoSource *source = echo_source(name);
    if (source == NULL)
        return error_set(error, ERROR_INVALID, "source must be one of %s; got %s", names->str,
                         name);
    json_set(out, "source", cJSON_CreateString(source->name));
    return true;
}

static bool read_table(const cJSON *in, cJSON *out, GError **error)
{
    static const struct {
        const char *name, *purpose;
        bool (*check)(const char *id, GError **error);
    } IDS[] = {
        {"project_id", "the Google Cloud project that holds the BigQuery table", check_project_id},
        {"dataset_id", "the BigQuery dataset that holds the table", check_dataset_id},
        {"table_id", "the BigQuery table that the rows go into", check_table_id},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(IDS); i++) {
        const char *id = NULL;
        if (!field_text(in, IDS[i].name, IDS[i].purpose, &id, error) || !IDS[i].check(id, error))
            return false;
        json_set(out, IDS[i].name, cJSON_CreateString(id));
    }
    return true;
}

static bool read_hours(const cJSON *in, cJSON *out, GError **error)
{
    int64_t hours = json_integer(in, "every_hours", 0);
    g_autofree char *got = field_shown(in, "every_hours");
    if (hours < 1 || hours > MAX_HOURS)
        return error_set(error, ERROR_INVALID,
                         "every_hours must be a positive whole number: how many hours apart the "
                         "export runs; got %s%s",
                         got, hours > MAX_HOURS ? ", and the most is 1000000" : "");
    json_set_integer(out, "every_hours", hours);
    return true;
}

static bool read_creator(const cJSON *in, cJSON *out, GError **error)
{
    const char *name = NULL;
    if (!field_text(in, "created_by",
                    "an internal caller has no signed-in user, so it names who is acting", &name,
                    error))
        return false;
    if (g_utf8_strlen(name, -1) > LONGEST_NAME)
        return error_set(error, ERROR_INVALID, "created_by must be at most %d characters",
                         LONGEST_NAME);
    json_set(out, "created_by", cJSON_CreateString(name));
    return true;
}

static bool read_flag(const cJSON *in, const char *name, cJSON *out, GError **error)
{
    bool flag = false;
    bool read = field_flag(in, name, &flag, error);
    json_set(out, name, cJSON_CreateBool(flag));
    return read;
}

/* Whether the field is there, even as null, which clears it. */
static bool is_named(const cJSON *in, const char *field)
{
    return cJSON_GetObjectItemCaseSensitive(in, field) != NULL;
}

static bool read_choice(const cJSON *in, const char *field, const char *one, const char *other,
                        cJSON *out, GError **error)
{
    if (!field_given(in, field)) {
        if (is_named(in, field))
            json_set(out, field, cJSON_CreateNull());
        return true;
    }
    g_autofree char *given = field_shown(in, field);
    g_autofree char *choice = g_ascii_strdown(given, -1);
    if (!g_str_equal(choice, one) && !g_str_equal(choice, other))
        return error_set(error, ERROR_INVALID, "%s must be %s or %s; got %s", field, one, other,
                         given);
    json_set(out, field, cJSON_CreateString(choice));
    return true;
}

/* `before` is the stored export, or NULL for a new one. */
static bool read_way(const cJSON *in, const Export *before, cJSON *out, GError **error)
{
    if ((before == NULL || field_given(in, "manage_table")) &&
        !read_flag(in, "manage_table", out, error))
        return false;
    if (!read_choice(in, "via", "stado", "google", out, error))
        return false;
    if (!is_named(out, "via") && !is_named(out, "manage_table"))
        return true;
    const cJSON *stored = before != NULL ? before->fields : NULL;
    const char *via = json_text(is_named(out, "via") ? out : stored, "via");
    bool managed = json_flag(is_named(out, "manage_table") ? out : stored, "manage_table");
    if (managed && g_strcmp0(via, "stado") == 0)
        return error_set(error, ERROR_INVALID,
                         "manage_table needs via google: Stado can only insert rows");
    return true;
}

static bool read_start(const cJSON *in, cJSON *out, GError **error)
{
    Instant start = INSTANT_MIN;
    if (!field_time(in, "start_from", &start, error))
        return false;
    if (start > instant_now() + CLOCK_SLACK)
        return error_set(error, ERROR_INVALID,
                         "start_from is in the future, so every row until then would be left out; "
                         "got %s",
                         instant_text(start).text);
    if (is_named(in, "start_from"))
        json_set(out, "start_from",
                 json_from_text(start != INSTANT_MIN ? instant_text(start).text : NULL));
    return true;
}

static bool read_allowance(const cJSON *in, cJSON *out, GError **error)
{
    int64_t rows = 0;
    bool read = field_number(in, "max_bad_rows", 0, MAX_BAD_ROWS, &rows, error);
    json_set_integer(out, "max_bad_rows", rows);
    return read;
}

/* An array of names, or names between commas. NULL if it is neither. */
static char **names_in(const cJSON *value)
{
    if (cJSON_IsString(value))
        return g_strsplit(value->valuestring, ",", MAX_COLUMNS + 1);
    char **names = json_strings(value);
    if (names != NULL && g_strv_length(names) != (guint)cJSON_GetArraySize(value))
        g_clear_pointer(&names, g_strfreev);
    return names;
}

/* Null or an empty list clears the field. */
static bool read_list(const cJSON *in, const char *field, const EchoSource *source, cJSON *out,
                      GError **error)
{
    if (!is_named(in, field))
        return true;
    g_auto(GStrv) names =
        field_given(in, field) ? names_in(json_get(in, field)) : g_new0(char *, 1);
    if (names == NULL || g_strv_length(names) > MAX_COLUMNS)
        return error_set(error, ERROR_INVALID, "%s must be an array of up to %d column names",
                         field, MAX_COLUMNS);
    for (char **name = names; *name != NULL; name++) {
        bool key = g_ascii_strcasecmp(g_strstrip(*name), source->key_column) == 0 ||
                   g_ascii_strcasecmp(*name, source->time_column) == 0;
        if (key && !g_str_equal(field, "columns"))
            return error_set(error, ERROR_INVALID,
                             "%s can't name %s: %s and %s tell the rows apart, so they always go "
                             "as they are",
                             field, *name, source->key_column, source->time_column);
    }
    json_set(out, field,
             *names != NULL ? json_from_strings((const char *const *)names, g_strv_length(names))
                            : cJSON_CreateNull());
    return true;
}

static bool read_lists(const Call *call, const char *source_name, cJSON *out, GError **error)
{
    const EchoSource *source = echo_source(source_name);
    return read_list(call->fields, "columns", source, out, error) &&
           read_list(call->fields, "exclude", source, out, error) &&
           read_list(call->fields, "hash", source, out, error);
}

static bool note_hash_key(const Call *call, cJSON *out, GError **error)
{
    const char *key = call->app->services->clients.hash_key;
    if (json_get(out, "hash") == NULL)
        return true;
    if (key == NULL)
        return error_set(error, ERROR_INVALID, "hash needs a key: set ECHO_HASH_KEY on the server");
    g_autofree char *check = hash_key_check(key);
    json_set(out, "hash_key_check", cJSON_CreateString(check));
    return true;
}

/* Refuses a list that names a column which the source lacks. */
static bool check_lists(const Call *call, const char *source, const cJSON *out, GError **error)
{
    g_autoptr(Export) export = export_from_json(out);
    const Selection *selection = &export->selection;
    if (selection->columns == NULL && selection->exclude == NULL && selection->hash == NULL)
        return true;
    export->source = source;
    g_autoptr(Stop) deadline = call_deadline();
    const Services *services = call->app->services;
    g_autoptr(GError) cause = NULL;
    g_autoptr(cJSON) schema =
        source_export_schema(&services->clients, services->calls, export, deadline, &cause);
    /* A source that can't be read yet is for the run to report. */
    if (schema == NULL && !error_is(cause, ERROR_FAILED))
        return error_pass(error, &cause);
    return true;
}

static bool refuse_for_job(const cJSON *in, const char *fields, GError **error)
{
    g_auto(GStrv) names = g_strsplit(fields, " ", -1);
    for (char **name = names; *name != NULL; name++) {
        if (field_given(in, *name))
            return error_set(error, ERROR_INVALID,
                             "%s does not apply to a job: its files say what it does", *name);
    }
    return true;
}

/* `before` is the stored export, or NULL for a new one. */
static bool read_options(const Call *call, const char *source, const Export *before, cJSON *out,
                         GError **error)
{
    const cJSON *in = call->fields;
    if (!read_way(in, before, out, error) || !read_start(in, out, error))
        return false;
    if (!read_lists(call, source, out, error) || !note_hash_key(call, out, error))
        return false;
    if (!read_choice(in, "new_columns", "allow", "hold", out, error))
        return false;
    if (before != NULL && !field_given(in, "max_bad_rows"))
        return true;
    return read_allowance(in, out, error);
}

/* What only a stored export needs. A draft may have it too. */
static bool read_schedule(const cJSON *in, bool to_store, cJSON *out, GError **error)
{
    if ((to_store || field_given(in, "every_hours")) && !read_hours(in, out, error))
        return false;
    if (to_store && !read_creator(in, out, error))
        return false;
    return read_flag(in, "paused", out, error);
}

static bool read_job(const Call *call, bool to_store, cJSON *out, GError **error)
{
    g_autofree char *name = field_shown(call->fields, "job");
    json_set(out, "job", cJSON_CreateString(name));
    if (!refuse_for_job(call->fields, TARGET_FIELDS " " OPTION_FIELDS, error))
        return false;
    if (!to_store)
        return true;
    g_autoptr(Job) job = job_load(call->app->services->clients.jobs_folder, name, error);
    if (job == NULL)
        return false;
    return read_schedule(call->fields, to_store, out, error);
}

static cJSON *read_definition(const Call *call, bool to_store, GError **error)
{
    const cJSON *in = call->fields;
    g_autoptr(cJSON) out = cJSON_CreateObject();
    if (field_given(in, "job"))
        return read_job(call, to_store, out, error) ? g_steal_pointer(&out) : NULL;
    if (!read_source(in, out, error) || !read_table(in, out, error))
        return NULL;
    const char *source = json_text(out, "source");
    if (!read_schedule(in, to_store, out, error) || !read_options(call, source, NULL, out, error))
        return NULL;
    if (to_store && !check_lists(call, source, out, error))
        return NULL;
    return g_steal_pointer(&out);
}

cJSON *definition_read(const Call *call, GError **error)
{
    const cJSON *columns = json_get(call->fields, "columns");
    if (cJSON_IsArray(columns) && columns->child == NULL) {
        error_set(error, ERROR_INVALID,
                  "columns is empty: name the ones to send, or leave it out to send all");
        return NULL;
    }
    return read_definition(call, true, error);
}

cJSON *definition_read_draft(const Call *call, GError **error)
{
    return read_definition(call, false, error);
}

Export *definition_or_export(const Call *call, cJSON *(*read)(const Call *call, GError **error),
                             GError **error)
{
    if (!field_given(call->fields, "export_id")) {
        g_autoptr(cJSON) definition = read(call, error);
        return definition != NULL ? export_from_json(definition) : NULL;
    }
    const char *id = NULL;
    bool alone = cJSON_GetArraySize(call->fields) == 1 ||
                 error_set(error, ERROR_INVALID,
                           "export_id stands alone: the export has its own definition");
    return alone && field_export_id(call->fields, &id, error)
               ? exports_get(call->app->services->calls, id, error)
               : NULL;
}

cJSON *definition_read_selection(const Call *call, GError **error)
{
    g_autoptr(cJSON) out = cJSON_CreateObject();
    return read_source(call->fields, out, error) &&
                   read_lists(call, json_text(out, "source"), out, error)
               ? g_steal_pointer(&out)
               : NULL;
}

/* An order that is false is no order. */
static bool read_order(const cJSON *in, const char *name, cJSON *out, GError **error)
{
    bool given = false;
    if (!field_flag(in, name, &given, error))
        return false;
    if (given)
        json_set(out, name, cJSON_CreateTrue());
    return true;
}

cJSON *definition_read_changes(const Call *call, const Export *export, GError **error)
{
    const cJSON *in = call->fields;
    g_autoptr(cJSON) out = cJSON_CreateObject();
    if (field_given(in, "every_hours") && !read_hours(in, out, error))
        return NULL;
    if (field_given(in, "paused") && !read_flag(in, "paused", out, error))
        return NULL;
    if (!read_order(in, "accept", out, error) || !read_order(in, "reset", out, error))
        return NULL;
    if (json_flag(out, "accept") && json_flag(out, "reset"))
        return error_null(error, ERROR_INVALID,
                          "give accept or reset: one goes on from the checkpoint, and the other "
                          "forgets it");
    if (export->job != NULL && !refuse_for_job(in, OPTION_FIELDS, error))
        return NULL;
    if (export->job == NULL && (!read_options(call, export->source, export, out, error) ||
                                !check_lists(call, export->source, out, error)))
        return NULL;
    if (out->child == NULL)
        return error_null(error, ERROR_INVALID,
                          "nothing to change: give every_hours, paused, via, manage_table, "
                          "start_from, columns, exclude, hash, new_columns, max_bad_rows, accept "
                          "or reset");
    return g_steal_pointer(&out);
}
