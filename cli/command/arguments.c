#include "cli/command/arguments.h"

static bool refuse_word(const Verb *verb, const char *word, GError **error)
{
    static const char *const SUBJECTS[] = {
        [NO_SUBJECT] = "",
        [AN_EXPORT] = "one export id",
        [A_SOURCE_OR_EXPORT] = "one source or export id",
        [AN_EXPORT_OR_FLAGS] = "one export id",
    };
    g_autoptr(GString) takes = g_string_new(SUBJECTS[verb->subject]);
    g_auto(GStrv) flags = verb_words(verb->flags);
    for (char **flag = flags; *flag != NULL; flag++)
        g_string_append_printf(takes, "%s%s", takes->len > 0 ? ", " : "", *flag);
    return error_set(error, ERROR_INVALID, "export %s does not take %s; it takes %s", verb->name,
                     word, takes->len > 0 ? takes->str : "no arguments");
}

static bool read_subject(const Verb *verb, const char *word, cJSON *fields, GError **error)
{
    bool may_be_source = verb->subject == A_SOURCE_OR_EXPORT;
    if (verb->subject == NO_SUBJECT || json_get(fields, "export_id") != NULL ||
        (may_be_source && json_get(fields, "source") != NULL))
        return refuse_word(verb, word, error);
    g_autofree char *name = g_strstrip(g_strdup(word));
    if (*name != '\0')
        json_set(fields, may_be_source && !g_uuid_string_is_valid(name) ? "source" : "export_id",
                 cJSON_CreateString(name));
    return true;
}

static bool set_value(const Flag *flag, const char *value, cJSON *fields, GError **error)
{
    const char *earlier = json_text(fields, flag->field);
    gint64 number;
    if (flag->kind == FLAG_LIST && earlier != NULL) {
        g_autofree char *both = g_strconcat(earlier, ",", value, NULL);
        json_set(fields, flag->field, cJSON_CreateString(both));
    } else if (json_get(fields, flag->field) != NULL) {
        return error_set(error, ERROR_INVALID, "%s is given twice", flag->name);
    } else if (flag->kind != FLAG_NUMBER) {
        json_set(fields, flag->field, cJSON_CreateString(value));
    } else if (g_ascii_string_to_signed(value, 10, INT64_MIN, INT64_MAX, &number, NULL)) {
        json_set(fields, flag->field, cJSON_CreateNumber((double)number));
    } else {
        return error_set(error, ERROR_INVALID, "%s must be a whole number; got %s", flag->name,
                         value);
    }
    return true;
}

static bool set_switch(const Flag *flag, const char *value, cJSON *fields, GError **error)
{
    if (value != NULL)
        return error_set(error, ERROR_INVALID, "%s takes no value", flag->name);
    bool on = flag->kind == FLAG_SWITCH;
    if (json_get(fields, flag->field) != NULL && json_flag(fields, flag->field) != on)
        return error_set(error, ERROR_INVALID, "%s contradicts an earlier flag", flag->name);
    json_set(fields, flag->field, cJSON_CreateBool(on));
    return true;
}

/* Reads `--flag`, `--flag=value` or `--flag value`, and leaves `*word` on the last word used. */
static bool read_flag(const Verb *verb, char *const **word, cJSON *fields, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(**word, "=", 2);
    const Flag *flag = verb_flag(verb, parts[0]);
    const char *given = parts[1], *next = (*word)[1];
    if (flag == NULL)
        return refuse_word(verb, parts[0], error);
    if (flag->kind == FLAG_SWITCH || flag->kind == FLAG_SWITCH_OFF)
        return set_switch(flag, given, fields, error);
    if (given == NULL && next != NULL && !g_str_has_prefix(next, "--"))
        given = *++*word;
    g_autofree char *value = g_strdup(given);
    bool may_be_empty = verb->clears && flag->kind != FLAG_NUMBER;
    if (value == NULL || (*g_strstrip(value) == '\0' && !may_be_empty))
        return error_set(error, ERROR_INVALID, "%s needs a value", flag->name);
    return set_value(flag, value, fields, error);
}

static bool check_needs(const Verb *verb, const cJSON *fields, GError **error)
{
    bool has_id = json_get(fields, "export_id") != NULL;
    bool for_all = json_flag(fields, "all");
    if (has_id && for_all)
        return error_set(error, ERROR_INVALID, "export %s takes an export id or --all, not both",
                         verb->name);
    if (has_id || for_all)
        return true;
    if (verb_flag(verb, "--all") != NULL)
        return error_set(error, ERROR_INVALID,
                         "export %s needs an export id, as export list prints it, or --all",
                         verb->name);
    if (verb->subject == AN_EXPORT ||
        (verb->subject == AN_EXPORT_OR_FLAGS && fields->child == NULL))
        return error_set(error, ERROR_INVALID,
                         "export %s needs an export id, as export list prints it%s", verb->name,
                         verb->subject == AN_EXPORT ? "" : ", or the flags of export create");
    if (verb->subject == A_SOURCE_OR_EXPORT && json_get(fields, "source") == NULL)
        return error_set(error, ERROR_INVALID,
                         "export %s needs a source or an export id, as export list prints them",
                         verb->name);
    g_auto(GStrv) needs =
        verb_words(json_get(fields, "job") != NULL ? verb->needs_for_job : verb->needs);
    for (char **name = needs; *name != NULL; name++) {
        if (json_get(fields, verb_flag(verb, *name)->field) == NULL)
            return error_set(error, ERROR_INVALID, "export %s needs %s", verb->name, *name);
    }
    return true;
}

cJSON *arguments_read(const Verb *verb, char *const *words, GError **error)
{
    g_autoptr(cJSON) fields = cJSON_Parse(verb->fields != NULL ? verb->fields : "{}");
    for (char *const *word = words; *word != NULL; word++) {
        if (**word == '-' ? !read_flag(verb, &word, fields, error)
                          : !read_subject(verb, *word, fields, error))
            return NULL;
    }
    return check_needs(verb, fields, error) ? g_steal_pointer(&fields) : NULL;
}
