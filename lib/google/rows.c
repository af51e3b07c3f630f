#include "google/rows.h"

#include "base/json_scan.h"
#include "google/tables.h"

typedef enum { AS_STRING, AS_NUMBER, AS_BOOLEAN, AS_TIMESTAMP, AS_JSON, AS_RECORD } Form;

/* One field of the schema, looked up once instead of for every value. */
typedef struct Field {
    const char *name;
    Form form;
    bool repeated;
    struct Field *members;
    size_t member_count;
} Field;

typedef struct {
    Scanner scanner;
    GString *key, *text, *out;
} Converter;

static Form form_of(const char *type)
{
    static const struct {
        const char *type;
        Form form;
    } FORMS[] = {{"INT64", AS_NUMBER},      {"FLOAT64", AS_NUMBER}, {"NUMERIC", AS_NUMBER},
                 {"BIGNUMERIC", AS_NUMBER}, {"BOOL", AS_BOOLEAN},   {"TIMESTAMP", AS_TIMESTAMP},
                 {"JSON", AS_JSON},         {"STRUCT", AS_RECORD}};
    for (size_t i = 0; i < G_N_ELEMENTS(FORMS); i++) {
        if (g_str_equal(FORMS[i].type, type))
            return FORMS[i].form;
    }
    return AS_STRING;
}

static Field field_new(const cJSON *field, const cJSON *members)
{
    size_t count = cJSON_IsArray(members) ? (size_t)cJSON_GetArraySize(members) : 0;
    Field made = {json_text(field, "name") != NULL ? json_text(field, "name") : "",
                  form_of(bigquery_field_type(field)), bigquery_field_is(field, "REPEATED"),
                  g_new(Field, count), count};
    const cJSON *member = count > 0 ? members->child : NULL;
    for (size_t i = 0; i < count; i++, member = member->next)
        made.members[i] = field_new(member, json_get(member, "fields"));
    return made;
}

static void field_clear(Field *field)
{
    for (size_t i = 0; i < field->member_count; i++)
        field_clear(&field->members[i]);
    g_free(field->members);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Field, field_clear)

static bool is_text(const Field *field)
{
    return field->form == AS_STRING && !field->repeated;
}

Columns *bigquery_columns(const cJSON *fields)
{
    g_auto(Field) row = field_new(NULL, fields);
    Columns *columns = columns_new(row.member_count);
    for (size_t i = 0; i < row.member_count; i++)
        columns->at[i] =
            (Column){g_strdup(row.members[i].name),
                     column_type(is_text(&row.members[i]) ? TYPE_TEXT : TYPE_JSON), .modifier = -1};
    return columns;
}

/* Every value is wrapped, as {"v": value} or {"f": [cells]}. These step into and out of that. */
static void unwrap(Converter *converter, const char *key)
{
    scan_open(&converter->scanner, '{');
    bool found =
        scan_member(&converter->scanner, converter->key) && g_str_equal(converter->key->str, key);
    converter->scanner.failed |= !found;
}

static void end_wrapper(Converter *converter)
{
    scan_open(&converter->scanner, '}');
}

static void convert_scalar(Converter *converter, Form form)
{
    static const Style STYLE = {.dialect = DIALECT_FILE};
    GString *text = g_string_truncate(converter->text, 0);
    scan_string(&converter->scanner, text);
    Bytes value = {text->str, text->len};
    gint64 microseconds = 0;
    bool sound = true;
    if (form == AS_STRING) {
        append_json_string(converter->out, value);
    } else if (form == AS_NUMBER) {
        char *end;
        g_ascii_strtod(text->str, &end);
        sound = text->len > 0 && end == text->str + text->len;
        write_float(converter->out, value, &STYLE);
    } else if (form == AS_TIMESTAMP) {
        sound = g_ascii_string_to_signed(text->str, 10, INT64_MIN / 2, INT64_MAX / 2, &microseconds,
                                         NULL);
        append_json_string(converter->out, bytes_of(instant_text(microseconds + UNIX_EPOCH).text));
    } else {
        sound = form == AS_JSON ? text->len > 0
                                : g_str_equal(text->str, "true") || g_str_equal(text->str, "false");
        bytes_append(converter->out, value.data, value.size);
    }
    converter->scanner.failed |= !sound;
}

typedef void CellWriter(Converter *converter, const Field *field, size_t index);
static CellWriter write_member;

static void convert_cells(Converter *converter, const Field *record, CellWriter *write)
{
    unwrap(converter, "f");
    scan_open(&converter->scanner, '[');
    for (size_t i = 0; i < record->member_count; i++) {
        converter->scanner.failed |= !scan_element(&converter->scanner);
        unwrap(converter, "v");
        write(converter, &record->members[i], i);
        end_wrapper(converter);
    }
    scan_open(&converter->scanner, ']');
    end_wrapper(converter);
}

static void convert_value(Converter *converter, const Field *field, bool repeated)
{
    if (scan_null(&converter->scanner)) {
        g_string_append(converter->out, "null");
    } else if (repeated) {
        g_string_append_c(converter->out, '[');
        scan_open(&converter->scanner, '[');
        for (size_t i = 0; scan_element(&converter->scanner); i++) {
            g_string_append(converter->out, i > 0 ? "," : "");
            unwrap(converter, "v");
            convert_value(converter, field, false);
            end_wrapper(converter);
        }
        g_string_append_c(converter->out, ']');
    } else if (field->form == AS_RECORD) {
        g_string_append_c(converter->out, '{');
        convert_cells(converter, field, write_member);
        g_string_append_c(converter->out, '}');
    } else {
        convert_scalar(converter, field->form);
    }
}

static void write_member(Converter *converter, const Field *field, size_t index)
{
    append_json_string(g_string_append(converter->out, index > 0 ? "," : ""),
                       bytes_of(field->name));
    g_string_append_c(converter->out, ':');
    convert_value(converter, field, field->repeated);
}

static void write_column(Converter *converter, const Field *field, size_t index G_GNUC_UNUSED)
{
    GString *out = converter->out;
    uint32_t length = UINT32_MAX; /* NULL */
    bytes_append(out, (const char *)&length, sizeof length);
    size_t start = out->len;
    if (scan_null(&converter->scanner))
        return;
    if (is_text(field))
        scan_string(&converter->scanner, out);
    else
        convert_value(converter, field, field->repeated);
    length = htobe32((uint32_t)(out->len - start));
    memcpy(out->str + start - sizeof length, &length, sizeof length);
}

bool bigquery_read_page(const cJSON *fields, Bytes rows, RowHandler handle, void *context,
                        int64_t *count, GError **error)
{
    g_auto(Field) row = field_new(NULL, fields);
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) tuple = g_string_new(NULL);
    Converter converter = {scan_text(rows), key, text, tuple};
    converter.scanner.failed = !g_utf8_validate_len(rows.data, rows.size, NULL);
    for (scan_open(&converter.scanner, '['); scan_element(&converter.scanner); ++*count) {
        g_string_truncate(tuple, 0);
        convert_cells(&converter, &row, write_column);
        if (!converter.scanner.failed && !handle(context, &(Row){.raw = bytes_in(tuple)}, error))
            return false;
    }
    return !converter.scanner.failed ||
           error_set(error, ERROR_FAILED,
                     "a BigQuery query failed: a row does not match its schema");
}

bool bigquery_read(Query *query, RowHandler handle, void *context, Stop *stop, GError **error)
{
    int64_t count = 0;
    for (Bytes rows = bytes_of("[]"); rows.data != NULL && count <= query_total_rows(query);) {
        if (!query_next_page(query, &rows, stop, error) ||
            (rows.data != NULL &&
             !bigquery_read_page(query_fields(query), rows, handle, context, &count, error)))
            return false;
    }
    return count == query_total_rows(query) ||
           error_set(error, ERROR_FAILED, "a BigQuery query has %s rows, but its pages held %s",
                     digits(query_total_rows(query)).text, digits(count).text);
}
