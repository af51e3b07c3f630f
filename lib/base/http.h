/* The HTTP client. TLS is verified and redirects are never followed. Any thread may call; each
 * keeps its own connections. */
#pragma once
#include "base/bytes.h"
#include "base/stop.h"

typedef struct {
    const char *method, *url;
    const char *bearer;         /* optional */
    const char *content_type;   /* with a body */
    const char *const *headers; /* optional: "Name: value", ended by NULL */
    const Bytes *body;          /* parts, sent back to back under one Content-Length */
    size_t body_parts;
    int64_t timeout;    /* for the whole exchange; 0 for none */
    size_t reply_limit; /* in bytes; 0 for 16 MiB */
    bool only_once;     /* fail where libcurl would send it again by itself: see `departures` */
    bool plain_http_ok; /* else http is refused unless the host is loopback */
} HttpRequest;

typedef struct {
    long status;
    GString *body;
    char *location, *range; /* these headers, or NULL */
    int64_t retry_after;    /* 0 unless the server asked for a pause */
    /* How often the request set out. Above 1, libcurl sent it again after a reused connection
     * broke. It is also set when the call fails: at 0 the server can't have acted. */
    unsigned departures;
} HttpReply;

void http_reply_clear(HttpReply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HttpReply, http_reply_clear)

/* Call once, before there are threads. */
void http_setup(void);

/* One exchange, with no retry. True when a whole reply came, whatever its status. A broken or
 * late one is ERROR_UNAVAILABLE. No request starts once `stop` is requested, and one in flight
 * is dropped once it is forced. `reply` starts as {0} and may be used again. Neither errors nor
 * the reply hold the bearer, nor errors the URL's path. */
MUST_CHECK bool http_send(const HttpRequest *request, HttpReply *reply, Stop *stop, GError **error);

bool http_succeeded(long status);
/* Whether a status is worth a retry (see retry.h): 408, 429 and 5xx but for 501. */
bool http_is_transient(long status);
/* Checks the URL in the setting `name` by the rules of http_send(), without repeating it. */
MUST_CHECK bool http_check_url(const char *name, const char *url, bool plain_http_ok,
                               GError **error);
/* `base` without closing slashes, then `path`. The caller owns the result. */
char *http_join(const char *base, const char *path);
