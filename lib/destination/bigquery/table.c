#include "destination/bigquery/table.h"

#include "base/retry.h"

#define CREATED "table_created"

/* Pairs of a column's own BigQuery type and another that holds its values exactly. */
static bool can_hold(const char *theirs, const char *ours)
{
    static const char *const ALSO[][2] = {
        {"JSON", "STRING"},   {"NUMERIC", "BIGNUMERIC"}, {"BIGNUMERIC", "NUMERIC"},
        {"INT64", "NUMERIC"}, {"INT64", "BIGNUMERIC"},
    };
    bool holds = g_str_equal(theirs, ours);
    for (size_t i = 0; i < G_N_ELEMENTS(ALSO); i++)
        holds |= g_str_equal(ALSO[i][0], ours) && g_str_equal(ALSO[i][1], theirs);
    return holds;
}

static void fit_column(const cJSON *field, Fit *fit)
{
    const char *type = bigquery_field_type(field);
    bool is_json = g_str_equal(type, "JSON");
    fit->style.json_as_string = !is_json;
    fit->style.longest = (size_t)MAX(json_integer(field, "maxLength", 0), 0);
    fit->required = bigquery_field_is(field, "REQUIRED");
    /* A key that is left out would take the default. In a JSON column, null would be JSON's. */
    fit->writes_null = json_get(field, "defaultValueExpression") != NULL && !is_json;
    /* A column with a declared scale would round, so such a value is refused here. */
    int64_t precision = json_integer(field, "precision", 0),
            scale = json_integer(field, "scale", 0);
    if (precision > 0 && precision <= 76 && scale >= 0 && scale <= precision) {
        fit->style.whole_digits = (int)(precision - scale);
        fit->style.decimals = (int)scale;
    } else if (g_str_equal(type, "NUMERIC")) {
        fit->style.whole_digits = NUMERIC_WHOLE_DIGITS;
        fit->style.decimals = NUMERIC_DECIMALS;
    }
}

static ptrdiff_t find_in_any_case(const Columns *columns, const char *name)
{
    for (size_t i = 0; name != NULL && i < columns->count; i++) {
        if (g_ascii_strcasecmp(columns->at[i].name, name) == 0)
            return (ptrdiff_t)i;
    }
    return -1;
}

static bool check_required(const cJSON *table, const Columns *columns, GError **error)
{
    const cJSON *fields = bigquery_fields(table);
    for (const cJSON *field = fields != NULL ? fields->child : NULL; field != NULL;
         field = field->next) {
        const char *name = json_text(field, "name");
        if (name != NULL && bigquery_field_is(field, "REQUIRED") &&
            json_get(field, "defaultValueExpression") == NULL &&
            find_in_any_case(columns, name) < 0)
            return error_set(error, ERROR_FAILED,
                             "column %s is REQUIRED in BigQuery, and the export does not send it; "
                             "make it NULLABLE",
                             name);
    }
    return true;
}

static bool lacks_columns(const Destination *destination, const cJSON *missing, GError **error)
{
    const TableName *name = &destination->name;
    g_autoptr(GString) list = g_string_new(NULL);
    for (const cJSON *field = missing->child; field != NULL; field = field->next)
        g_string_append_printf(
            list, "%s%s (%s%s)", list->len > 0 ? ", " : "", json_text(field, "name"),
            bigquery_field_is(field, "REPEATED") ? "REPEATED " : "", json_text(field, "type"));
    return error_set(
        error, ERROR_FAILED,
        "BigQuery table %s.%s.%s lacks columns that its source has: %s. Add them there, "
        "or leave them out of the export",
        name->project, name->dataset, name->table, list->str);
}

bool bigquery_table_fit(const Destination *destination, const cJSON *table, Encoder *encoder,
                        cJSON *missing, GError **error)
{
    const Columns *columns = encoder_columns(encoder);
    for (size_t i = 0; i < columns->count; i++) {
        const Column *column = &columns->at[i];
        size_t first = (size_t)find_in_any_case(columns, column->name);
        if (first != i)
            return error_set(error, ERROR_FAILED,
                             "columns %s and %s are one name to BigQuery; leave one out",
                             columns->at[first].name, column->name);
        const cJSON *field = bigquery_find_field(table, column->name);
        if (field == NULL) {
            cJSON_AddItemToArray(missing, column_schema(column));
            continue;
        }
        const char *ours = column_bigquery_type(column), *theirs = bigquery_field_type(field);
        bool repeated = bigquery_field_is(field, "REPEATED");
        if (repeated != column->repeated || !can_hold(theirs, ours))
            return error_set(
                error, ERROR_FAILED,
                "column %s is %s%s in BigQuery, but its source needs %s%s. No column "
                "is ever retyped: change or rename it there, or leave it out of the export",
                column->name, repeated ? "REPEATED " : "", theirs,
                column->repeated ? "REPEATED " : "", ours);
        fit_column(field, encoder_fit(encoder, i));
    }
    return check_required(table, columns, error) &&
           (missing->child == NULL || destination->manage_table ||
            lacks_columns(destination, missing, error));
}

bool bigquery_table_absent(const Destination *destination, const GError *cause, GError **error)
{
    const TableName *name = &destination->name;
    if (destination->versioned)
        return error_set(
            error, ERROR_FAILED,
            "%s. Create the table with the query's columns, or give the action manage_table: true",
            cause->message);
    return error_set(
        error, ERROR_FAILED,
        "%s. To make it: echo-cli export schema %s > schema.json; bq mk --table "
        "--time_partitioning_field %s '%s:%s.%s' schema.json. Or create the export with "
        "--manage-table (manage_table: true)",
        cause->message, destination->label, destination->time_column, name->project, name->dataset,
        name->table);
}

bool bigquery_table_replaced(Stream *stream, const cJSON *table)
{
    g_autoptr(cJSON) created = stream_recall(stream, CREATED);
    return stream->delivered && created != NULL &&
           g_strcmp0(created->valuestring, json_text(table, "creationTime")) != 0;
}

char *bigquery_table_crowded(const Stream *stream, const cJSON *table)
{
    int64_t rows = json_integer(table, "numRows", 0);
    if (rows == 0 || (stream != NULL && (stream->delivered || stream->run->kind != RUN_LOAD)))
        return NULL;
    return g_strdup_printf(
        "The BigQuery table holds %s rows that this export did not load, and its first run does "
        "not look at them. "
        "If an earlier export loaded them, they are repeated unless start_from lies after them; "
        "echo-cli export verify finds repeats.",
        digits(rows).text);
}

void bigquery_table_adopt(Stream *stream, const cJSON *table)
{
    stream_remember(stream, CREATED, json_from_text(json_text(table, "creationTime")));
}

cJSON *bigquery_table_get(Google *google, const Destination *destination, Stream *stream,
                          GError **error)
{
    const Run *run = stream->run;
    const TableName *name = &destination->name;
    g_autoptr(GError) cause = NULL;
    g_autoptr(cJSON) table = bigquery_get_table(google, name, run->stop, &cause);
    bool seen = table != NULL || error_is(cause, ERROR_NOT_FOUND);
    if (seen && run->kind != RUN_REPAIR && bigquery_table_replaced(stream, table)) {
        error_set(
            error, ERROR_FAILED,
            "BigQuery table %s.%s.%s %s since rows were loaded into it, so that history may be "
            "lost. To load it again: %s %s%s",
            name->project, name->dataset, name->table, table != NULL ? "was made anew" : "is gone",
            run->export->job != NULL ? "empty the table, then remove and create export"
                                     : "echo-cli export verify",
            run->export->id, run->export->job != NULL ? "" : " --repair");
        return NULL;
    }
    if (table == NULL)
        error_pass(error, &cause);
    return g_steal_pointer(&table);
}

static cJSON *create(Google *google, const Destination *destination, const Columns *columns,
                     Stop *stop, GError **error)
{
    g_autoptr(cJSON) fields = columns_schema(columns);
    const char *time = destination->time_column;
    bool partitioned = time != NULL && columns_find(columns, time) >= 0;
    return bigquery_create_table(google, &destination->name, fields, partitioned ? time : NULL,
                                 stop, error);
}

static cJSON *prepare_once(Google *google, const Destination *destination, Stream *stream,
                           Encoder *encoder, GError **error)
{
    Stop *stop = stream->run->stop;
    g_autoptr(GError) cause = NULL;
    g_autoptr(cJSON) table = bigquery_table_get(google, destination, stream, &cause);
    if (error_is(cause, ERROR_NOT_FOUND) && destination->manage_table)
        table = create(google, destination, encoder_columns(encoder), stop, error);
    else if (error_is(cause, ERROR_NOT_FOUND))
        bigquery_table_absent(destination, cause, error);
    else if (cause != NULL)
        error_pass(error, &cause);

    g_autoptr(cJSON) missing = cJSON_CreateArray();
    if (table == NULL || !bigquery_table_fit(destination, table, encoder, missing, error))
        return NULL;
    if (missing->child == NULL)
        return g_steal_pointer(&table);
    return bigquery_add_columns(google, &destination->name, table, missing, stop, error);
}

cJSON *bigquery_table_prepare(Google *google, const Destination *destination, Stream *stream,
                              Encoder *encoder, GError **error)
{
    /* A conflict means that someone, perhaps our own unanswered request, got there first. */
    for (Retry retry = retry_within(GOOGLE_RETRY_BUDGET);;) {
        g_autoptr(GError) cause = NULL;
        cJSON *table = prepare_once(google, destination, stream, encoder, &cause);
        if (table != NULL)
            return table;
        if (!error_is(cause, ERROR_CONFLICT) || !retry_pause(&retry, 0, stream->run->stop)) {
            error_pass(error, &cause);
            return NULL;
        }
    }
}
