#include "tests/fakes/routes.h"

typedef struct {
    const char *call, *method, *path; /* each * in the path is one segment */
    void (*serve)(Exchange *exchange);
} FakeRoute;

static const FakeRoute ROUTES[] = {
    {"stado.insert", "POST", "/api/integration/content/google.bigquery.insert", serve_stado_insert},
};

/* The segments that stand where the pattern has a *, or NULL if the path does not fit it. */
static char **match(const char *pattern, const char *path)
{
    g_auto(GStrv) wanted = g_strsplit(pattern, "/", 0);
    g_auto(GStrv) given = g_strsplit(path, "/", 0);
    g_autoptr(GStrvBuilder) ids = g_strv_builder_new();
    if (g_strv_length(wanted) != g_strv_length(given))
        return NULL;
    for (size_t i = 0; wanted[i] != NULL; i++) {
        g_autofree char *segment = g_uri_unescape_string(given[i], NULL);
        if (segment != NULL && g_str_equal(wanted[i], "*"))
            g_strv_builder_add(ids, segment);
        else if (g_strcmp0(wanted[i], segment) != 0)
            return NULL;
    }
    return g_strv_builder_end(ids);
}

void fake_route(Exchange *exchange)
{
    exchange->call = "unknown";
    for (size_t i = 0; i < G_N_ELEMENTS(ROUTES) && exchange->ids == NULL; i++) {
        const FakeRoute *route = &ROUTES[i];
        if (g_str_equal(route->method, exchange->method) &&
            (exchange->ids = match(route->path, exchange->path)) != NULL)
            exchange->call = route->call;
    }
}

void exchange_serve(Exchange *exchange)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ROUTES); i++) {
        if (g_str_equal(ROUTES[i].call, exchange->call)) {
            ROUTES[i].serve(exchange);
            return;
        }
    }
    if (g_str_has_prefix(exchange->path, "/api/"))
        exchange_answer(exchange, 404, "{\"ok\":false,\"error\":{\"code\":\"not_found\"}}");
    else
        exchange_refuse(exchange, 404, "notFound", "Not Found");
}
