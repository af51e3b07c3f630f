/* Google's multipart and resumable uploads, for load jobs and objects alike. */
#include "tests/fakes/cloud.h"
#include "tests/fakes/routes.h"

enum { CHUNK_UNIT = 256 * 1024 };

typedef struct {
    bool sound;
    int64_t first, total; /* -1 for a * */
} ContentRange;

bool fake_upload_is(const Exchange *exchange, const char *type)
{
    return g_strcmp0(exchange_argument(exchange, "uploadType"), type) == 0;
}

static int64_t number_in(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return text != NULL && *text != '\0' ? g_ascii_strtoll(text, NULL, 10) : -1;
}

static ContentRange content_range(const Exchange *exchange)
{
    const char *header = exchange_header(exchange, "Content-Range");
    int64_t size = (int64_t)exchange->body->len;
    if (header == NULL)
        return (ContentRange){true, 0, size};
    g_autoptr(GRegex) form =
        g_regex_new("^bytes (?:(\\d+)-(\\d+)|\\*)/(?:(\\d+)|\\*)$", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, header, 0, &match))
        return (ContentRange){false, -1, -1};
    int64_t first = number_in(match, 1), last = number_in(match, 2), total = number_in(match, 3);
    bool sound =
        first < 0 ? size == 0 : size > 0 && last - first + 1 == size && (total < 0 || last < total);
    return (ContentRange){sound, first, total};
}

static FakeUpload *find_upload(const Exchange *exchange)
{
    const char *id = exchange_argument(exchange, "upload_id");
    return id != NULL ? g_hash_table_lookup(exchange->fake->google->uploads, id) : NULL;
}

FakeUploadStep fake_upload_step(Exchange *exchange)
{
    if (g_str_equal(exchange->method, "POST"))
        return UPLOAD_START;
    ContentRange range = content_range(exchange);
    if (range.first >= 0)
        return range.first + (int64_t)exchange->body->len == range.total ? UPLOAD_LAST
                                                                         : UPLOAD_CHUNK;
    HOLD(&exchange->fake->google->uploading);
    const FakeUpload *upload = find_upload(exchange);
    return upload != NULL && upload->status == 0 && (int64_t)upload->data->len == range.total
               ? UPLOAD_LAST
               : UPLOAD_STATUS;
}

bool fake_upload_start(Exchange *exchange, const cJSON *metadata, FakeUploadEnd end)
{
    const char *size = exchange_header(exchange, "X-Upload-Content-Length");
    FakeUpload *upload = g_new(FakeUpload, 1);
    *upload = (FakeUpload){cJSON_Duplicate(metadata, true), g_string_new(NULL),
                           size != NULL ? g_ascii_strtoll(size, NULL, 10) : -1, .end = end};
    char *id = g_uuid_string_random();
    g_autofree char *location = g_strdup_printf("%s%s?uploadType=resumable&upload_id=%s",
                                                exchange->fake->url, exchange->path, id);
    exchange_answer(exchange, 200, "");
    exchange_add_header(exchange, "Location", location);
    HOLD(&exchange->fake->google->uploading);
    g_hash_table_insert(exchange->fake->google->uploads, id, upload);
    return true;
}

void fake_end_uploads(Fake *fake)
{
    HOLD(&fake->google->uploading);
    g_hash_table_remove_all(fake->google->uploads);
}

/* Half of the chunk, in whole units. The smallest is dropped and kept by turns. */
static size_t part_to_keep(FakeUpload *upload, size_t size)
{
    if (size > CHUNK_UNIT)
        return MAX(size / 2 / CHUNK_UNIT, 1) * CHUNK_UNIT;
    upload->dropped_last_time = !upload->dropped_last_time;
    return upload->dropped_last_time ? 0 : size;
}

static bool store_chunk(Exchange *exchange, FakeUpload *upload, ContentRange range)
{
    size_t size = exchange->body->len, first = (size_t)range.first, stored = upload->data->len;
    if (first > stored)
        return exchange_refuse(exchange, 400, "invalid",
                               "Invalid request. The upload offset is %zu byte(s), which exceeds "
                               "already uploaded size of %zu byte(s).",
                               first, stored);
    if ((int64_t)(first + size) != range.total && size % CHUNK_UNIT != 0)
        return exchange_refuse(exchange, 400, "invalid",
                               "Invalid request. The number of bytes uploaded is required to be a "
                               "multiple of 262144, except for the final request.");
    size_t end = first + (exchange->fake->keeps_less ? part_to_keep(upload, size) : size);
    if (end > stored)
        g_string_append_len(upload->data, exchange->body->str + (stored - first),
                            (gssize)(end - stored));
    return true;
}

bool serve_upload_step(Exchange *exchange)
{
    /* The address is proof enough, but a token that comes with it must be good. */
    bool is_object = strstr(exchange->path, "/storage/") != NULL;
    if (exchange_header(exchange, "Authorization") != NULL &&
        !fake_check_token(exchange, is_object ? "devstorage.read_write" : "bigquery"))
        return false;
    HOLD(&exchange->fake->google->uploading);
    FakeUpload *upload = find_upload(exchange);
    if (upload == NULL)
        return exchange_refuse(exchange, 410, "gone", "The upload is no longer there");
    if (upload->status != 0) {
        exchange_answer(exchange, upload->status, upload->data->str);
        return upload->status == 200;
    }
    ContentRange range = content_range(exchange);
    if (exchange_header(exchange, "Content-Length") == NULL)
        return exchange_refuse(exchange, 411, "required", "Length Required");
    if (!range.sound || (range.total >= 0 &&
                         (range.total < (int64_t)upload->data->len ||
                          (upload->declared_size >= 0 && range.total != upload->declared_size))))
        return exchange_refuse(exchange, 400, "invalid", "Failed to parse Content-Range header.");
    if (range.first >= 0 && !store_chunk(exchange, upload, range))
        return false;
    if ((int64_t)upload->data->len != range.total) {
        g_autofree char *stored = g_strdup_printf("bytes=0-%zu", upload->data->len - 1);
        exchange_answer(exchange, 308, "");
        if (upload->data->len > 0)
            exchange_add_header(exchange, "Range", stored);
        return true;
    }
    bool ended =
        upload->end(exchange, upload->metadata, (Bytes){upload->data->str, upload->data->len});
    upload->status = exchange->status;
    g_string_free(upload->data, true);
    upload->data = g_string_new(exchange->answer->str);
    return ended;
}

/* Cuts `*rest` at `mark`, and returns what came before it: no data if it is not there. */
static Bytes cut(Bytes *rest, const char *mark)
{
    const char *at = rest->data != NULL ? memmem(rest->data, rest->size, mark, strlen(mark)) : NULL;
    Bytes before = at != NULL ? (Bytes){rest->data, (size_t)(at - rest->data)} : (Bytes){0};
    *rest = at != NULL ? (Bytes){at + strlen(mark), rest->size - before.size - strlen(mark)}
                       : (Bytes){0};
    return before;
}

/* What the pattern's group finds, or NULL. The caller owns it. */
static char *capture(const char *pattern, Bytes text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return text.data && g_regex_match_full(regex, text.data, (gssize)text.size, 0, 0, &match, NULL)
               ? g_match_info_fetch(match, 1)
               : NULL;
}

bool fake_upload_multipart(Exchange *exchange, FakeUploadEnd end)
{
    static const char PART_TYPE[] = "\r\nContent-Type: *([^\r]+)";
    const char *header = exchange_header(exchange, "Content-Type");
    g_autofree char *boundary = capture("^multipart/related; *boundary=\"?([^\"]+)",
                                        bytes_of(header != NULL ? header : ""));
    g_autofree char *mark = g_strconcat("\r\n--", boundary, NULL);
    Bytes rest = {exchange->body->str, exchange->body->len};
    cut(&rest, mark + 2);
    g_autofree char *json_type = capture(PART_TYPE, cut(&rest, "\r\n\r\n"));
    Bytes json = cut(&rest, mark);
    g_autofree char *data_type = capture(PART_TYPE, cut(&rest, "\r\n\r\n"));
    Bytes data = cut(&rest, mark);
    if (boundary == NULL || data_type == NULL || data.data == NULL ||
        !g_str_has_prefix(rest.data, "--"))
        return exchange_refuse(exchange, 400, "badContent", "Malformed multipart body.");
    g_autoptr(cJSON) metadata = exchange_parse(exchange, json_type, json);
    if (metadata != NULL && json_get(metadata, "contentType") == NULL)
        cJSON_AddStringToObject(metadata, "contentType", data_type);
    return metadata != NULL && end(exchange, metadata, data);
}
