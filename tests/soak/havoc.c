#include "tests/soak/havoc.h"

enum { PERCENT_OF_PAGES = 20, PERCENT_OF_GOOGLE_CALLS = 15, MAX_LEAD = 8 };

#define STADO_ERROR(code) "{\"ok\":false,\"error\":{\"code\":\"" code "\"}}"

static const Mishap STADO_MISHAPS[] = {
    {.status = 400, .body = STADO_ERROR("invalid_request")},
    {.status = 401, .body = STADO_ERROR("unauthorized")},
    {.status = 429, .body = ""},
    {.status = 502, .body = STADO_ERROR("upstream_failure")},
    {.status = 503, .body = STADO_ERROR("integration_unavailable")},
    {.status = 503, .body = STADO_ERROR("integration_unavailable")},
    {.status = 200,
     .body = "{\"ok\":true,\"result\":{\"insertErrors\":[{\"index\":0,\"errors\":[{\"reason\":"
             "\"stopped\"}]}]}}"},
    {.hang_up = true},
    {.serve = true, .hang_up = true},
    {.serve = true, .status = 504, .body = "<html>Gateway Timeout</html>"},
};

static const Mishap GOOGLE_MISHAPS[] = {
    {.status = 403, .reason = "quotaExceeded"},
    {.status = 403, .reason = "rateLimitExceeded"},
    {.status = 429, .reason = "rateLimitExceeded"},
    {.status = 503, .reason = "backendError"},
    {.hang_up = true},
    {.serve = true, .hang_up = true},
    {.serve = true, .status = 500, .reason = "internalError"},
    {.serve = true, .status = 502, .body = "<html>Bad Gateway</html>"},
    {.serve = true, .status = 200, .body = "<html>Welcome</html>"},
};

static unsigned roll(Havoc *havoc, size_t sides)
{
    HOLD(&havoc->monitor);
    return (unsigned)g_rand_int_range(havoc->random, 0, (gint32)sides);
}

/* Neither route's `count` gets far ahead, or Stado's many requests would draw most faults. */
static bool strikes(Havoc *havoc, unsigned percent, atomic_int *count)
{
    bool ahead = *count > MIN(havoc->stado_faults, havoc->google_faults) + MAX_LEAD;
    bool struck = !havoc->calm && !ahead && roll(havoc, 100) < percent;
    *count += struck;
    return struck;
}

static void spring(Havoc *havoc, Ambush place, Exchange *exchange)
{
    if (atomic_compare_exchange_strong(&havoc->ambush, &place, AMBUSH_NONE))
        exchange_stall(exchange);
}

static void meet_page(Havoc *havoc, Exchange *exchange)
{
    char *rest = NULL;
    gint64 server = g_ascii_strtoll(exchange->path + 1, &rest, 10);
    Instant came = instant_now();
    exchange->path = rest;
    Mishap mishap = {.serve = true};
    if (strikes(havoc, PERCENT_OF_PAGES, &havoc->stado_faults))
        mishap = STADO_MISHAPS[roll(havoc, G_N_ELEMENTS(STADO_MISHAPS))];
    if (mishap.serve)
        exchange_serve(exchange);
    bool taken = exchange->status == 200;
    if (taken)
        spring(havoc, AMBUSH_PAGE, exchange);
    mishap.serve = false;
    exchange_suffer(exchange, &mishap);
    HOLD(&havoc->monitor);
    if (taken)
        g_string_append_printf(havoc->pages, ",('%u',%d,'%s',%s)", exchange->number, (int)server,
                               instant_text(came).text,
                               mishap.hang_up || mishap.status != 0 ? "true" : "false");
}

/* Each of these takes effect in the very request that it comes with. */
static bool strike_from_within(Havoc *havoc, Exchange *exchange)
{
    bool is_last = g_str_equal(exchange->call, "upload.last");
    unsigned way = roll(havoc, 8);
    if (way == 0 && !g_str_equal(exchange->call, "token"))
        fake_revoke_tokens(exchange->fake);
    else if (way == 1 && is_last)
        fake_end_uploads(exchange->fake);
    else if (way == 2 && is_last)
        exchange->fake->failing_jobs = 1;
    else if (way <= 2 && g_str_equal(exchange->call, "jobs.get"))
        exchange_refuse(exchange, 404, "notFound", "Not found: Job");
    else
        return false;
    return true;
}

static void meet_google(Havoc *havoc, Exchange *exchange)
{
    bool is_last = g_str_equal(exchange->call, "upload.last");
    if (is_last) {
        exchange->fake->job_polls = (int)roll(havoc, 3);
        exchange->fake->keeps_less = roll(havoc, 10) == 0;
        spring(havoc, AMBUSH_BEFORE_JOB, exchange);
    }
    /* The last byte is where it counts. */
    if (strikes(havoc, PERCENT_OF_GOOGLE_CALLS * (is_last ? 3 : 1), &havoc->google_faults) &&
        !strike_from_within(havoc, exchange))
        exchange_suffer(exchange, &GOOGLE_MISHAPS[roll(havoc, G_N_ELEMENTS(GOOGLE_MISHAPS))]);
    if (is_last && exchange->status == 0 && !exchange->hang_up) {
        exchange_serve(exchange);
        spring(havoc, AMBUSH_AFTER_JOB, exchange);
    }
}

static bool is_hidden(const Havoc *havoc, const Exchange *exchange)
{
    if (havoc->hidden == NULL)
        return false;
    bool is_query = g_str_equal(exchange->call, "jobs.query");
    return strstr(is_query ? exchange->body->str : exchange->path, havoc->hidden) != NULL;
}

static void meet(Exchange *exchange, void *havoc)
{
    if (g_ascii_isdigit(exchange->path[1]))
        meet_page(havoc, exchange);
    else if (is_hidden(havoc, exchange))
        exchange_refuse(exchange, 403, "accessDenied", "Access Denied: Table");
    else
        meet_google(havoc, exchange);
}

void havoc_start(Havoc *havoc, Fake *fake, guint32 seed, const char *hidden)
{
    *havoc = (Havoc){.hidden = hidden,
                     .monitor = MONITOR_INIT,
                     .random = g_rand_new_with_seed(seed),
                     .pages = g_string_new(NULL)};
    fake_hook(fake, meet, havoc);
}

char *havoc_pages(Havoc *havoc)
{
    HOLD(&havoc->monitor);
    return g_strdup(havoc->pages->str + (havoc->pages->len > 0));
}

void havoc_clear(Havoc *havoc)
{
    g_rand_free(havoc->random);
    g_string_free(havoc->pages, true);
}
