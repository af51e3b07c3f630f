#include "google/upload.h"

#include "base/retry.h"

#define CHUNK_TIMEOUT (5 * MINUTE)
enum { CHUNK_UNIT = 256 << 10, CHUNK_BYTES = 8 << 20 };

struct Upload {
    Google *google;
    char *session, *doing, *needs;
    GString *buffer;
    uint64_t stored; /* how much Google has; the buffer starts there */
};

cJSON *upload_whole(Google *google, const GoogleRequest *request, const cJSON *resource,
                    const char *content_type, Bytes content, Stop *stop, GError **error)
{
    g_autofree char *boundary = g_uuid_string_random();
    g_autofree char *description = json_print(resource);
    g_autofree char *url = g_strconcat(request->http.url, "?uploadType=multipart", NULL);
    g_autofree char *type = g_strconcat("multipart/related; boundary=", boundary, NULL);
    g_autofree char *start =
        g_strdup_printf("--%s\r\nContent-Type: application/json; charset=UTF-8\r\n\r\n%s\r\n"
                        "--%s\r\nContent-Type: %s\r\n\r\n",
                        boundary, description, boundary, content_type);
    g_autofree char *end = g_strdup_printf("\r\n--%s--\r\n", boundary);
    Bytes parts[] = {bytes_of(start), content, bytes_of(end)};
    GoogleRequest whole = *request;
    whole.http = (HttpRequest){"POST",
                               url,
                               .content_type = type,
                               .body = parts,
                               .body_parts = G_N_ELEMENTS(parts),
                               .timeout = CHUNK_TIMEOUT};
    return google_json(google, &whole, NULL, stop, error);
}

static const char *path_of(const char *url)
{
    const char *host = strstr(url, "://");
    return strchrnul(host != NULL ? host + 3 : url, '/');
}

Upload *upload_start(Google *google, const GoogleRequest *request, const cJSON *resource,
                     const char *content_type, Stop *stop, GError **error)
{
    g_autofree char *url = g_strconcat(request->http.url, "?uploadType=resumable", NULL);
    g_autofree char *type = g_strconcat("X-Upload-Content-Type: ", content_type, NULL);
    GoogleRequest opening = *request;
    opening.http = (HttpRequest){"POST", url, .headers = (const char *[]){type, NULL}};
    g_auto(HttpReply) reply = {0};
    if (!google_send_json(google, &opening, resource, &reply, stop, error))
        return NULL;
    if (reply.location == NULL || !http_succeeded(reply.status))
        return error_null(error, ERROR_FAILED, "%s failed: the answer, HTTP %ld, opens no upload",
                          request->doing, reply.status);
    /* The token and the rows go to the host that was configured, whichever one the answer names. */
    Upload *upload = g_new(Upload, 1);
    *upload =
        (Upload){google,
                 g_strdup_printf("%.*s%s", (int)(path_of(url) - url), url, path_of(reply.location)),
                 g_strdup(request->doing),
                 g_strdup(request->needs),
                 g_string_new(NULL),
                 0};
    return upload;
}

void upload_free(Upload *upload)
{
    if (upload == NULL)
        return;
    g_free(upload->session);
    g_free(upload->doing);
    g_free(upload->needs);
    g_string_free(upload->buffer, true);
    g_free(upload);
}

GString *upload_buffer(Upload *upload)
{
    return upload->buffer;
}

uint64_t upload_size(const Upload *upload)
{
    return upload->stored + upload->buffer->len;
}

/* A 308 says how much is stored, which may be less than was sent. */
static bool drop_stored(Upload *upload, const HttpReply *reply, GError **error)
{
    const char *dash = reply->range != NULL ? strchr(reply->range, '-') : NULL;
    uint64_t stored = dash != NULL ? g_ascii_strtoull(dash + 1, NULL, 10) + 1 : 0;
    if (stored < upload->stored || stored > upload_size(upload))
        return error_set(error, ERROR_AGAIN, "%s failed: Google lost its place in the upload",
                         upload->doing);
    g_string_erase(upload->buffer, 0, (gssize)(stored - upload->stored));
    upload->stored = stored;
    return true;
}

/* Sends the buffer's first `size` bytes; none just asks what is stored. `*made` is set at the end.
 */
static bool put(Upload *upload, size_t size, bool last, HttpReply *reply, cJSON **made, Stop *stop,
                GError **error)
{
    g_autoptr(GString) range = g_string_new("Content-Range: bytes ");
    if (size > 0)
        g_string_append_printf(range, "%" G_GUINT64_FORMAT "-%" G_GUINT64_FORMAT, upload->stored,
                               upload->stored + size - 1);
    g_string_append(range, size > 0 ? "/" : "*/");
    if (last)
        g_string_append_printf(range, "%" G_GUINT64_FORMAT, upload_size(upload));
    else
        g_string_append_c(range, '*');
    GoogleRequest request = {{"PUT", upload->session, .headers = (const char *[]){range->str, NULL},
                              .body = &(Bytes){upload->buffer->str, size}, .body_parts = 1,
                              .timeout = CHUNK_TIMEOUT},
                             upload->doing,
                             upload->needs};
    if (!google_try(upload->google, &request, reply, stop, error))
        return false;
    if (reply->status == 308)
        return drop_stored(upload, reply, error);
    if (!last)
        return error_set(error, ERROR_FAILED, "%s failed: HTTP %ld came before the upload's end",
                         upload->doing, reply->status);
    *made = google_parse(&request, reply, error);
    return *made != NULL;
}

static bool send_buffer(Upload *upload, bool last, cJSON **made, Stop *stop, GError **error)
{
    g_auto(HttpReply) reply = {0};
    Retry retry = retry_within(GOOGLE_RETRY_BUDGET);
    for (bool in_doubt = false; last ? *made == NULL : upload->buffer->len >= CHUNK_BYTES;) {
        g_autoptr(GError) cause = NULL;
        uint64_t before = upload->stored;
        size_t size = upload->buffer->len - (last ? 0 : upload->buffer->len % CHUNK_UNIT);
        bool answered = put(upload, in_doubt ? 0 : size, last, &reply, made, stop, &cause);
        if (upload->stored > before)
            retry = retry_within(GOOGLE_RETRY_BUDGET);
        else if (answered && !in_doubt && *made == NULL)
            error_set(&cause, ERROR_UNAVAILABLE, "%s failed: Google stores nothing more",
                      upload->doing);
        in_doubt = !answered;
        if (error_is(cause, ERROR_NOT_FOUND))
            cause->code = ERROR_AGAIN;
        if (cause != NULL &&
            (!error_is(cause, ERROR_UNAVAILABLE) || !retry_pause(&retry, reply.retry_after, stop)))
            return error_pass(error, &cause);
    }
    return true;
}

bool upload_flush(Upload *upload, Stop *stop, GError **error)
{
    cJSON *nothing = NULL;
    return send_buffer(upload, false, &nothing, stop, error);
}

cJSON *upload_finish(Upload *upload, Stop *stop, GError **error)
{
    cJSON *made = NULL;
    return send_buffer(upload, true, &made, stop, error) ? made : NULL;
}
