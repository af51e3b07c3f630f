/* What a load job does with its data: all of it is stored, or none. */
#include "tests/fakes/batch.h"
#include "tests/fakes/cloud.h"

#include <isa-l/igzip_lib.h>

#define READING "Error while reading data, error message: "

enum { LOADS_A_DAY = 1500, MAX_PARTITIONS = 4000, LARGEST_ROW = 100 * 1024 * 1024 };

typedef struct {
    cJSON *status;
    FakeBatch *batch;
    int64_t rows, bad_rows, max_bad_rows;
    size_t position; /* in the plain text */
    GString *line;
    cJSON *row_errors;
} Loading;

static cJSON *job_error(const char *reason, const char *message)
{
    cJSON *error = cJSON_CreateObject();
    cJSON_AddStringToObject(error, "reason", reason);
    cJSON_AddStringToObject(error, "message", message);
    return error;
}

G_GNUC_PRINTF(3, 4)
static bool fail(cJSON *status, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_set(status, "errorResult", job_error(reason, message));
    cJSON_AddItemToArray(cJSON_AddArrayToObject(status, "errors"), job_error(reason, message));
    return false;
}

static bool take_line(Loading *loading)
{
    Bytes line = {loading->line->str, loading->line->len}, row = span_parse(line);
    const char *why = NULL;
    if (line.size > LARGEST_ROW)
        why = "Row size is larger than: 104857600";
    else if (row.data != NULL)
        why = fake_batch_add(loading->batch, row, NULL).message;
    else if (strspn(line.data, " \t\r") < line.size)
        why = "Parser terminated before end of string";
    loading->rows += row.data != NULL || why != NULL;
    if (why != NULL) {
        g_autofree char *message =
            g_strdup_printf(READING "JSON parsing error in row starting at position %zu: %s",
                            loading->position, why);
        cJSON_AddItemToArray(loading->row_errors, job_error("invalid", message));
        loading->bad_rows++;
    }
    loading->position += line.size + 1;
    g_string_truncate(loading->line, 0);
    return loading->bad_rows <= loading->max_bad_rows ||
           fail(loading->status, "invalid",
                READING "JSON table encountered too many errors, giving up. Rows: %s; errors: %s. "
                        "Please look into the errors[] collection for more details.",
                digits(loading->rows).text, digits(loading->bad_rows).text);
}

static bool take_text(Loading *loading, const char *at, size_t size)
{
    const char *end = at + size;
    for (const char *stop; (stop = memchr(at, '\n', (size_t)(end - at))) != NULL; at = stop + 1) {
        g_string_append_len(loading->line, at, stop - at);
        if (!take_line(loading))
            return false;
    }
    g_string_append_len(loading->line, at, end - at);
    return true;
}

/* A gzip file may have several members. */
static bool take_gzip(Loading *loading, GString *data)
{
    g_autofree struct inflate_state *state = g_new(struct inflate_state, 1);
    uint8_t *at = (uint8_t *)data->str, *end = at + data->len, block[1 << 16];
    for (; at < end; at = state->next_in) {
        isal_inflate_init(state);
        state->crc_flag = ISAL_GZIP;
        state->next_in = at;
        state->avail_in = (uint32_t)(end - at);
        while (state->block_state != ISAL_BLOCK_FINISH) {
            state->next_out = block;
            state->avail_out = sizeof block;
            if (isal_inflate(state) != ISAL_DECOMP_OK ||
                (state->avail_out > 0 && state->block_state != ISAL_BLOCK_FINISH))
                return fail(loading->status, "invalid", READING "The gzip data is corrupt");
            if (!take_text(loading, (char *)block, sizeof block - state->avail_out))
                return false;
        }
    }
    return true;
}

static bool take_data(Loading *loading, GString *data)
{
    bool read = g_str_has_prefix(data->str, "\x1f\x8b") ? take_gzip(loading, data)
                                                        : take_text(loading, data->str, data->len);
    return read && take_line(loading) &&
           (fake_batch_partitions(loading->batch) <= MAX_PARTITIONS ||
            fail(loading->status, "resourcesExceeded",
                 "Too many partitions produced by load job, allowed 4000"));
}

static const cJSON *load_of(const FakeJob *job)
{
    return json_get(json_get(job->resource, "configuration"), "load");
}

static bool check_quota(Fake *fake, const cJSON *load, cJSON *status)
{
    if (fake->failing_jobs > 0) {
        fake->failing_jobs--;
        return fail(status, fake->job_failure, "The stand-in was told to fail this job");
    }
    unsigned loads = 0;
    for (guint i = 0; i < fake->google->jobs->len; i++)
        loads += (unsigned)cJSON_Compare(
            json_get(load_of(fake->google->jobs->pdata[i]), "destinationTable"),
            json_get(load, "destinationTable"), true);
    return loads <= LOADS_A_DAY ||
           fail(
               status, "quotaExceeded",
               "Quota exceeded: Your table exceeded quota for imports or query appends per table.");
}

static bool check_table(const cJSON *load, const cJSON *table, const char *name, cJSON *status)
{
    const cJSON *fields = json_get(json_get(load, "schema"), "fields");
    if (g_strcmp0(json_text(load, "sourceFormat"), "NEWLINE_DELIMITED_JSON") != 0)
        return fail(status, "invalid", READING "CSV table encountered too many errors, giving up.");
    if (table == NULL && g_strcmp0(json_text(load, "createDisposition"), "CREATE_NEVER") == 0)
        return fail(status, "notFound", "Not found: Table %s", name);
    if (fields == NULL)
        return table != NULL || fail(status, "invalid", "No schema specified on job or table.");
    g_autofree char *fault = fake_schema_fault(fields);
    if (fault == NULL && table != NULL)
        fault =
            fake_change_fault(json_get(json_get(table, "schema"), "fields"), fields, true, false);
    return fault == NULL ||
           fail(status, "invalid", "Provided Schema does not match Table %s. %s", name, fault);
}

/* Makes a missing table if the job may. */
static bool store(Fake *fake, const cJSON *load, bool missing, const char *name, Loading *loading)
{
    g_autoptr(GError) error = NULL;
    if (missing)
        fake_table_make(fake->tables, name, json_get(json_get(load, "schema"), "fields"));
    return fake_batch_store(loading->batch, fake->tables, name, &error) ||
           fail(loading->status, "invalid", READING "%s", error->message);
}

void fake_load(Fake *fake, FakeJob *job)
{
    const cJSON *load = load_of(job);
    cJSON *status = json_get(job->resource, "status");
    g_autofree char *name = fake_table_name(json_get(load, "destinationTable"));
    g_autoptr(cJSON) table = fake_table_get(fake->tables, name);
    if (!check_quota(fake, load, status) || !check_table(load, table, name, status))
        return;
    g_autoptr(FakeBatch) batch =
        fake_batch_new(json_get(load, "schema") != NULL ? load : table, FAKE_LOAD,
                       json_text(json_get(job->resource, "jobReference"), "jobId"));
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(cJSON) row_errors = cJSON_CreateArray();
    Loading loading = {status, batch, .max_bad_rows = json_integer(load, "maxBadRecords", 0),
                       .line = line, .row_errors = row_errors};
    if (take_data(&loading, job->data) && store(fake, load, table == NULL, name, &loading)) {
        cJSON *counts = cJSON_AddObjectToObject(json_get(job->resource, "statistics"), "load");
        json_set_integer(counts, "outputRows", loading.rows - loading.bad_rows);
        json_set_integer(counts, "badRecords", loading.bad_rows);
        json_set_integer(counts, "inputFileBytes", (int64_t)job->data->len);
    }
    if (row_errors->child != NULL && json_get(status, "errors") == NULL)
        cJSON_AddArrayToObject(status, "errors");
    while (row_errors->child != NULL)
        cJSON_AddItemToArray(json_get(status, "errors"), cJSON_DetachItemFromArray(row_errors, 0));
}
