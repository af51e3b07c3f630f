/* What Stado and Google answer. */
#include "destination/bigquery/row_index.h"
#include "destination/bigquery/stado_answer.h"
#include "destination/bigquery/table.h"
#include "google/reasons.h"
#include "google/rows.h"
#include "tests/fuzz/targets.h"

enum { ROWS = 3 };

/* A status on the first line, and then a body. */
static HttpReply reply_of(Bytes input)
{
    g_autofree char *status = take_until(&input, "\n");
    return (HttpReply){strtol(status, NULL, 10),
                       .body = g_string_new_len(input.data, (gssize)input.size)};
}

void fuzz_stado(Bytes input)
{
    g_auto(HttpReply) reply = reply_of(input);
    g_auto(StadoAnswer) answer = stado_answer_read(&reply, ROWS);
    if (answer.verdict == VERDICT_TAKEN)
        g_assert(http_succeeded(reply.status) && json_flag(answer.body, "ok"));
    if (answer.verdict == VERDICT_ROWS_REFUSED || answer.verdict == VERDICT_TAKEN_UNLESS_LISTED)
        g_assert(answer.listed->len > 0);
    for (guint i = 0; i < answer.listed->len; i++) {
        const ListedRow *row = &g_array_index(answer.listed, ListedRow, i);
        g_assert(row->index < ROWS && row->reason != NULL);
    }
}

/* Whatever Google said, the log gets one line without its words. */
static void assert_quoted(GError **error)
{
    g_autofree char *line = error_without_quotes((*error)->message);
    g_assert(g_str_is_ascii(line) && strpbrk(line, "\n{\"") == NULL);
    g_clear_error(error);
}

static void blame_rows(const cJSON *errors)
{
    g_autoptr(Page) page = page_new(0);
    for (int i = 0; i < ROWS; i++) {
        g_string_append(page->body, "{}\n");
        page_end_row(page, &(Row){.key = bytes_of("7")});
    }
    Spool index = {0};
    g_autoptr(GPtrArray) rejected = rejected_rows_new();
    g_assert(row_index_add(&index, page, 0, ROWS, NULL));
    g_assert(row_index_blame(&index, errors, rejected, NULL) && rejected->len <= ROWS);
    spool_clear(&index);
}

static void fit_table(cJSON *resource)
{
    char name[] = "id";
    Columns columns = {&(Column){name, column_type(TYPE_NUMERIC), .modifier = -1}, .count = 1};
    g_autoptr(Encoder) encoder = encoder_new(&columns, DIALECT_LOAD);
    BigQueryTable table = {.options.manage_table = true, .resource = resource};
    g_autoptr(cJSON) missing = cJSON_CreateArray();
    g_autoptr(GError) error = NULL;
    assert_explained(bigquery_table_fit(&table, encoder, missing, &error), &error);
    const Style *style = &encoder_fit(encoder, 0)->style;
    g_assert(style->whole_digits >= 0 && style->decimals >= 0);
}

/* The reply serves as a refusal, a job and a table. */
void fuzz_google(Bytes input)
{
    static const GoogleRequest REQUEST = {.doing = "asking", .needs = "a role"};
    g_auto(HttpReply) reply = reply_of(input);
    g_autoptr(GError) error = NULL;
    g_assert(!google_refused(&REQUEST, &reply, &error));
    assert_quoted(&error);
    g_autoptr(cJSON) resource = google_parse(&REQUEST, &reply, &error);
    if (resource == NULL) {
        assert_quoted(&error);
        return;
    }
    const cJSON *status = json_get(resource, "status");
    if (json_get(status, "errorResult") != NULL) {
        g_assert(!google_job_failed(&REQUEST, json_get(status, "errorResult"), &error));
        assert_quoted(&error);
    }
    blame_rows(json_get(status, "errors"));
    fit_table(resource);
}

static bool check_tuple(void *width, Row *row, GError **error G_GNUC_UNUSED)
{
    size_t count = *(size_t *)width;
    g_autofree Bytes *fields = g_new(Bytes, count);
    g_assert(row_split(FORM_VALUES, row->raw, fields, count, NULL));
    return true;
}

/* A query's fields on the first line, and then a page's rows. */
void fuzz_results(Bytes input)
{
    g_autofree char *line = take_until(&input, "\n");
    g_autoptr(cJSON) fields = json_parse(line, strlen(line), NULL);
    if (!cJSON_IsArray(fields))
        return;
    g_autoptr(GError) error = NULL;
    size_t width = (size_t)cJSON_GetArraySize(fields);
    int64_t count = 0;
    assert_explained(bigquery_read_page(fields, input, check_tuple, &width, &count, &error),
                     &error);
}
