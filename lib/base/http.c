#include "base/http.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <signal.h>
#include <stdio.h>

enum { DEFAULT_REPLY_LIMIT = 16 << 20, UPLOAD_BUFFER = 128 << 10, CONNECT_SECONDS = 10 };

typedef struct curl_slist HeaderList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeaderList, curl_slist_free_all)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

typedef struct {
    const HttpRequest *request;
    HttpReply *reply;
    Stop *stop;
    size_t part, offset; /* how far the body has been read */
} Exchange;

void http_setup(void)
{
    signal(SIGPIPE, SIG_IGN);
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

void http_reply_clear(HttpReply *reply)
{
    if (reply->body != NULL)
        g_string_free(reply->body, true);
    g_free(reply->location);
    g_free(reply->range);
    *reply = (HttpReply){0};
}

bool http_succeeded(long status)
{
    return status >= 200 && status < 300;
}

bool http_is_transient(long status)
{
    return status == 408 || status == 429 || (status >= 500 && status != 501);
}

char *http_join(const char *base, const char *path)
{
    size_t length = strlen(base);
    while (length > 0 && base[length - 1] == '/')
        length--;
    return g_strdup_printf("%.*s%s", (int)length, base, path);
}

static bool is_loopback(const char *host)
{
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
    return g_ascii_strcasecmp(host, "localhost") == 0 || g_str_equal(host, "[::1]");
}

/* The URL's host, for the caller to free, if requests may go there. */
static char *allowed_host(const char *name, const char *url, bool plain_http_ok, GError **error)
{
    g_autoptr(CURLU) parsed = curl_url();
    g_autofree char *scheme = NULL, *host = NULL;
    if (curl_url_set(parsed, CURLUPART_URL, url, 0) != CURLUE_OK ||
        curl_url_get(parsed, CURLUPART_SCHEME, &scheme, 0) != CURLUE_OK ||
        curl_url_get(parsed, CURLUPART_HOST, &host, 0) != CURLUE_OK ||
        !(g_str_equal(scheme, "https") || g_str_equal(scheme, "http")))
        return error_null(error, ERROR_INVALID,
                          "%s must be a URL that starts with https:// or http://", name);
    if (g_str_equal(scheme, "http") && !plain_http_ok && !is_loopback(host))
        return error_null(
            error, ERROR_INVALID,
            "%s must use https: credentials go over plain http only to this machine, not "
            "to %s",
            name, host);
    return g_steal_pointer(&host);
}

bool http_check_url(const char *name, const char *url, bool plain_http_ok, GError **error)
{
    g_autofree char *host = allowed_host(name, url, plain_http_ok, error);
    return host != NULL;
}

static size_t read_body(char *buffer, size_t size, size_t count, void *context)
{
    Exchange *exchange = context;
    size_t room = size * count, filled = 0;
    while (filled < room && exchange->part < exchange->request->body_parts) {
        Bytes part = exchange->request->body[exchange->part];
        size_t step = MIN(room - filled, part.size - exchange->offset);
        if (step > 0)
            memcpy(buffer + filled, part.data + exchange->offset, step);
        filled += step;
        exchange->offset += step;
        if (exchange->offset == part.size) {
            exchange->part++;
            exchange->offset = 0;
        }
    }
    return filled;
}

static int rewind_body(void *context, curl_off_t offset, int origin)
{
    Exchange *exchange = context;
    exchange->part = exchange->offset = 0;
    return offset == 0 && origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
}

static size_t keep_reply(const char *data, size_t size, size_t count, void *context)
{
    Exchange *exchange = context;
    size_t limit = exchange->request->reply_limit;
    if (exchange->reply->body->len + size * count > (limit > 0 ? limit : DEFAULT_REPLY_LIMIT))
        return 0;
    bytes_append(exchange->reply->body, data, size * count);
    return size * count;
}

/* libcurl calls this once connected, and again before each of its silent resends. */
static int before_departure(void *context, char *peer G_GNUC_UNUSED, char *local G_GNUC_UNUSED,
                            int peer_port G_GNUC_UNUSED, int local_port G_GNUC_UNUSED)
{
    Exchange *exchange = context;
    bool is_unwanted_resend = exchange->request->only_once && exchange->reply->departures > 0;
    if (is_unwanted_resend || !stop_check(exchange->stop, NULL))
        return CURL_PREREQFUNC_ABORT;
    exchange->reply->departures++;
    return CURL_PREREQFUNC_OK;
}

static int should_drop(void *context, curl_off_t a G_GNUC_UNUSED, curl_off_t b G_GNUC_UNUSED,
                       curl_off_t c G_GNUC_UNUSED, curl_off_t d G_GNUC_UNUSED)
{
    return stop_is_forced(((Exchange *)context)->stop);
}

static HeaderList *list_headers(const HttpRequest *request)
{
    HeaderList *list = curl_slist_append(NULL, "Expect:"); /* which would cost a round trip */
    g_autofree char *type = g_strconcat("Content-Type: ", request->content_type, NULL);
    list = curl_slist_append(list, request->content_type != NULL ? type : "Content-Type:");
    if (request->bearer != NULL) {
        g_autofree char *bearer = g_strconcat("Authorization: Bearer ", request->bearer, NULL);
        list = curl_slist_append(list, bearer);
    }
    for (const char *const *header = request->headers; header != NULL && *header != NULL; header++)
        list = curl_slist_append(list, *header);
    return list;
}

static bool check_headers(const HeaderList *headers, GError **error)
{
    for (; headers != NULL; headers = headers->next) {
        if (strpbrk(headers->data, "\r\n") != NULL)
            return error_set(error, ERROR_INVALID, "the %.*s header would hold a line break",
                             (int)strcspn(headers->data, ":"), headers->data);
    }
    return true;
}

static CURL *prepare(Exchange *exchange, const char *host, HeaderList *headers)
{
    static GPrivate handle_of_thread = G_PRIVATE_INIT(curl_easy_cleanup);
    CURL *curl = g_private_get(&handle_of_thread);
    if (curl == NULL)
        g_private_set(&handle_of_thread, curl = curl_easy_init());
    curl_easy_reset(curl);

    const HttpRequest *request = exchange->request;
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "echo-warehouse/" ECHO_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(request->timeout / MILLISECOND));
    if (is_loopback(host) || request->plain_http_ok)
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, before_departure);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, should_drop);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (!g_str_equal(request->method, "GET")) {
        size_t size = 0;
        for (size_t i = 0; i < request->body_parts; i++)
            size += request->body[i].size;
        curl_easy_setopt(curl, CURLOPT_POST, 1L);
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)UPLOAD_BUFFER);
        curl_easy_setopt(curl, CURLOPT_READFUNCTION, read_body);
        curl_easy_setopt(curl, CURLOPT_READDATA, exchange);
        curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, rewind_body);
        curl_easy_setopt(curl, CURLOPT_SEEKDATA, exchange);
    }
    return curl;
}

static char *copy_header(CURL *curl, const char *name)
{
    struct curl_header *header;
    bool found = curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK;
    return found ? g_strdup(header->value) : NULL;
}

static void finish_reply(CURL *curl, const HttpRequest *request, HttpReply *reply)
{
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    reply->retry_after = CLAMP(seconds, 0, 3600) * SECOND;
    reply->location = copy_header(curl, "Location");
    reply->range = copy_header(curl, "Range");
    /* Some gateways repeat the request's headers, and answers get quoted. In a good answer, or if
     * it is short, the bare text is more likely part of a word. */
    if (request->bearer == NULL)
        return;
    bool bare = !http_succeeded(reply->status) && strlen(request->bearer) >= 8;
    g_autofree char *secret = g_strconcat(bare ? "" : "Bearer ", request->bearer, NULL);
    g_string_replace(reply->body, secret, "[secret]", 0);
}

bool http_send(const HttpRequest *request, HttpReply *reply, Stop *stop, GError **error)
{
    http_reply_clear(reply);
    reply->body = g_string_new(NULL);
    g_autoptr(HeaderList) headers = list_headers(request);
    g_autofree char *host =
        allowed_host("the address", request->url, request->plain_http_ok, error);
    if (host == NULL || !check_headers(headers, error) || !stop_check(stop, error))
        return false;

    Exchange exchange = {.request = request, .reply = reply, .stop = stop};
    CURL *curl = prepare(&exchange, host, headers);
    CURLcode code = curl_easy_perform(curl);
    if (code == CURLE_OK) {
        finish_reply(curl, request, reply);
        return true;
    }
    if (code == CURLE_ABORTED_BY_CALLBACK && !stop_check(stop, error))
        return false;
    if (code == CURLE_WRITE_ERROR)
        return error_set(error, ERROR_FAILED, "the answer from %s is too large", host);
    return error_set(error,
                     code == CURLE_PEER_FAILED_VERIFICATION ? ERROR_FAILED : ERROR_UNAVAILABLE,
                     "no answer from %s: %s", host, curl_easy_strerror(code));
}
