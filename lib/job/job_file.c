#include "job/job_file.h"

#include <yaml.h>

/* libyaml's time grows with the square of the nesting, and of the number of anchors. */
enum { MAX_MARKS = 5000 };

#define QUOTE_HINT "a value that starts with {{ must be in double quotes"

static const ActionType *const ACTION_TYPES[] = {&EXPORT_ACTION, &IMPORT_ACTION, &RUNSQL_ACTION,
                                                 &PUBLISH_ACTION, NULL};

typedef struct {
    Job *job;
    yaml_document_t *document;
} Reading;

static int line_of(const yaml_node_t *node)
{
    return (int)node->start_mark.line + 1;
}

/* A scalar without stray space, and "" for YAML's null. NULL for any other node. */
static char *text_of(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return NULL;
    const char *text = (const char *)node->data.scalar.value;
    if (strlen(text) != node->data.scalar.length)
        return NULL;
    bool null = node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                g_strv_contains(NAMES("~", "null", "Null", "NULL"), text);
    return g_strstrip(g_strdup(null ? "" : text));
}

/* NULL if the node does not have the key's form. */
static char **values_of(const Reading *reading, const yaml_node_t *node, KeyKind kind)
{
    g_autofree char *text = text_of(node);
    if (text != NULL)
        return g_strsplit(text, ",", kind == KEY_NAMES ? 0 : 1);
    if (node->type != YAML_SEQUENCE_NODE || (kind != KEY_LIST && kind != KEY_NAMES))
        return NULL;
    const yaml_node_item_t *items = node->data.sequence.items.start;
    size_t count = (size_t)(node->data.sequence.items.top - items);
    g_auto(GStrv) values = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        values[i] = text_of(yaml_document_get_node(reading->document, items[i]));
        if (values[i] == NULL)
            return NULL;
    }
    return g_steal_pointer(&values);
}

static bool check_values(const Action *action, const Key *key)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **value = action_list(action, key->name); *value != NULL; value++) {
        if (*g_strstrip(*value) == '\0')
            return action_fault(action, key->name, "%s has an empty entry", key->name);
        if (!g_hash_table_add(seen, *value) && key->kind == KEY_NAMES)
            return action_fault(action, key->name, "%s has %s twice", key->name, *value);
    }
    bool is_flag = action_flag(action, key->name) || action_is(action, key->name, "no") ||
                   action_is(action, key->name, "off");
    if (key->kind == KEY_FLAG && !is_flag)
        return action_choose(action, key->name, NAMES("true", "false"));
    return true;
}

static const Key *find_key(const Action *action, const char *name, int line)
{
    static const Key DO = {"do", KEY_TEXT};
    g_autoptr(GString) known = g_string_new(DO.name);
    for (const Key *key = action->type->keys; key->name != NULL; key++) {
        if (g_ascii_strcasecmp(key->name, name) == 0)
            return key;
        g_string_append_printf(known, ", %s", key->name);
    }
    if (g_ascii_strcasecmp(DO.name, name) == 0)
        return &DO;
    job_fault(action->job, JOB_FILE, line, "unknown key %s; %s takes %s", name, action->type->name,
              known->str);
    return NULL;
}

static bool read_element(const Reading *reading, Action *action, const yaml_node_pair_t *pair)
{
    const yaml_node_t *name_node = yaml_document_get_node(reading->document, pair->key);
    const yaml_node_t *value = yaml_document_get_node(reading->document, pair->value);
    int line = line_of(name_node);
    g_autofree char *name = text_of(name_node);
    const Key *key = find_key(action, name != NULL ? name : "(not a word)", line);
    if (key == NULL)
        return false;
    if (g_hash_table_contains(action->elements, key->name))
        return job_fault(action->job, JOB_FILE, line,
                         "%s is given twice; each action starts with a dash", key->name);
    g_auto(GStrv) values = values_of(reading, value, key->kind);
    if (values == NULL)
        return job_fault(action->job, JOB_FILE, line, "%s must be %s%s", key->name,
                         key->kind >= KEY_LIST ? "a list of plain values" : "a single value",
                         value->type == YAML_MAPPING_NODE ? "; " QUOTE_HINT : "");
    if (*values == NULL)
        return true;
    Element element = {g_steal_pointer(&values), line};
    g_hash_table_insert(action->elements, g_strdup(key->name), g_memdup2(&element, sizeof element));
    return check_values(action, key);
}

static const ActionType *find_type(const Reading *reading, const yaml_node_t *mapping)
{
    const yaml_node_t *value = NULL;
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
         value == NULL && pair < mapping->data.mapping.pairs.top; pair++) {
        g_autofree char *key = text_of(yaml_document_get_node(reading->document, pair->key));
        if (key != NULL && g_ascii_strcasecmp(key, "do") == 0)
            value = yaml_document_get_node(reading->document, pair->value);
    }
    g_autofree char *name = value != NULL ? text_of(value) : NULL;
    g_autoptr(GString) known = g_string_new(NULL);
    for (const ActionType *const *type = ACTION_TYPES; *type != NULL; type++) {
        const char *alias = (*type)->alias != NULL ? (*type)->alias : (*type)->name;
        if (name != NULL &&
            (g_ascii_strcasecmp(name, (*type)->name) == 0 || g_ascii_strcasecmp(name, alias) == 0))
            return *type;
        g_string_append_printf(known, "%s%s", known->len > 0 ? ", " : "", (*type)->name);
    }
    job_fault(reading->job, JOB_FILE, line_of(value != NULL ? value : mapping),
              "do must be one of %s; got %s", known->str, name != NULL ? name : "nothing");
    return NULL;
}

static bool read_action(const Reading *reading, const yaml_node_t *node)
{
    if (node->type != YAML_MAPPING_NODE)
        return job_fault(reading->job, JOB_FILE, line_of(node),
                         "an action must be keys with values, such as do: export");
    const ActionType *type = find_type(reading, node);
    if (type == NULL)
        return false;
    Action *action = action_new(reading->job, type, line_of(node));
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        if (!read_element(reading, action, pair))
            return false;
    }
    return type->read(action);
}

/* A document without content, as after a closing ---, is passed over. */
static bool read_document(const Reading *reading, const yaml_node_t *root)
{
    g_autofree char *text = text_of(root);
    if (g_strcmp0(text, "") == 0)
        return true;
    if (reading->job->actions->len > 0)
        return job_fault(reading->job, JOB_FILE, line_of(root),
                         "a second YAML document starts here; keep the actions in one list");
    if (root->type != YAML_SEQUENCE_NODE)
        return job_fault(reading->job, JOB_FILE, line_of(root),
                         "the file must be a list of actions, each starting with - do:");
    for (const yaml_node_item_t *item = root->data.sequence.items.start;
         item < root->data.sequence.items.top; item++) {
        if (!read_action(reading, yaml_document_get_node(reading->document, *item)))
            return false;
    }
    return true;
}

static bool not_yaml(Job *job, const yaml_parser_t *parser, const GString *text)
{
    if (parser->error == YAML_READER_ERROR)
        return job_fault(job, JOB_FILE, line_at(text->str, MIN(parser->problem_offset, text->len)),
                         "the file is not UTF-8 text (%s); save it as that", parser->problem);
    bool unquoted = g_regex_match_simple(":\\s+{{", text->str, G_REGEX_RAW, 0);
    return job_fault(job, JOB_FILE, (int)parser->problem_mark.line + 1, "not valid YAML: %s%s%s",
                     parser->problem, unquoted ? "; " QUOTE_HINT : "",
                     strchr(text->str, '\t') != NULL ? "; indent with spaces, not tabs" : "");
}

static bool read_documents(Job *job, yaml_parser_t *parser, const GString *text)
{
    for (;;) {
        yaml_document_t document;
        if (!yaml_parser_load(parser, &document))
            return not_yaml(job, parser, text);
        const yaml_node_t *root = yaml_document_get_root_node(&document);
        bool more = root != NULL && read_document(&(Reading){job, &document}, root);
        yaml_document_delete(&document);
        if (!more)
            return job->fault.cause == NULL;
    }
}

static bool read_file(Job *job)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) text = job_read(job, JOB_FILE, &error);
    if (text == NULL)
        return job_fault(job, JOB_FILE, 1, "%s", error->message);
    size_t marks = 0;
    for (size_t i = 0; i < text->len; i++)
        marks += text->str[i] != '\0' && strchr("[{&*", text->str[i]) != NULL;
    if (marks > MAX_MARKS)
        return job_fault(job, JOB_FILE, 1, "the file has over %d brackets, anchors and aliases",
                         MAX_MARKS);

    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text->str, text->len);
    bool sound = read_documents(job, &parser, text);
    yaml_parser_delete(&parser);
    if (sound && job->actions->len == 0)
        return job_fault(job, JOB_FILE, 1, "the job has no action");
    return sound;
}

void job_file_read(Job *job)
{
    job->actions = g_ptr_array_new_with_free_func((GDestroyNotify)action_free);
    if (job->fault.cause == NULL)
        read_file(job);
}
