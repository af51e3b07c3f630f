#include "server/http_metrics.h"

#include "base/instant.h"
#include "base/monitor.h"

#define REQUESTS "echo_warehouse_http_requests_total"
#define DURATION "echo_warehouse_http_request_duration_seconds"

static const double BOUNDS[] = {0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600};
enum { BUCKETS = G_N_ELEMENTS(BOUNDS), STATUSES = 600 };

typedef struct {
    const char *method, *route;
    long by_status[STATUSES], within[BUCKETS], calls;
    double seconds;
} Tally;

struct HttpMetrics {
    Monitor monitor;
    GPtrArray *tallies;
};

HttpMetrics *http_metrics_new(void)
{
    HttpMetrics *http_metrics = g_new(HttpMetrics, 1);
    *http_metrics = (HttpMetrics){MONITOR_INIT, g_ptr_array_new_with_free_func(g_free)};
    return http_metrics;
}

void http_metrics_free(HttpMetrics *http_metrics)
{
    g_ptr_array_unref(http_metrics->tallies);
    g_free(http_metrics);
}

static Tally *tally_of(HttpMetrics *http_metrics, const char *method, const char *route)
{
    for (guint i = 0; i < http_metrics->tallies->len; i++) {
        Tally *tally = http_metrics->tallies->pdata[i];
        if (g_str_equal(tally->route, route) && g_str_equal(tally->method, method))
            return tally;
    }
    g_ptr_array_add(http_metrics->tallies,
                    g_memdup2(&(Tally){method, .route = route}, sizeof(Tally)));
    return http_metrics->tallies->pdata[http_metrics->tallies->len - 1];
}

void http_metrics_count(HttpMetrics *http_metrics, const char *method, const char *route,
                        unsigned status, int64_t took)
{
    double seconds = (double)took / SECOND;
    HOLD(&http_metrics->monitor);
    Tally *tally = tally_of(http_metrics, method, route);
    tally->by_status[status % STATUSES]++;
    tally->calls++;
    tally->seconds += seconds;
    for (int i = 0; i < BUCKETS; i++)
        tally->within[i] += seconds <= BOUNDS[i];
}

void http_metrics_write(HttpMetrics *http_metrics, GString *out)
{
    g_autoptr(GString) durations =
        g_string_new("# HELP " DURATION " How long this server took to answer.\n"
                     "# TYPE " DURATION " histogram\n");
    g_string_append(out, "# HELP " REQUESTS
                         " Calls that this server has answered.\n# TYPE " REQUESTS " counter\n");
    HOLD(&http_metrics->monitor);
    for (guint i = 0; i < http_metrics->tallies->len; i++) {
        const Tally *tally = http_metrics->tallies->pdata[i];
        g_autofree char *labels =
            g_strdup_printf("method=\"%s\",route=\"%s\"", tally->method, tally->route);
        for (int status = 0; status < STATUSES; status++) {
            if (tally->by_status[status] > 0)
                g_string_append_printf(out, REQUESTS "{%s,status=\"%d\"} %ld\n", labels, status,
                                       tally->by_status[status]);
        }
        for (int bucket = 0; bucket < BUCKETS; bucket++)
            g_string_append_printf(durations, DURATION "_bucket{%s,le=\"%g\"} %ld\n", labels,
                                   BOUNDS[bucket], tally->within[bucket]);
        g_string_append_printf(durations, DURATION "_bucket{%s,le=\"+Inf\"} %ld\n", labels,
                               tally->calls);
        g_string_append_printf(durations, DURATION "_sum{%s} %f\n", labels, tally->seconds);
        g_string_append_printf(durations, DURATION "_count{%s} %ld\n", labels, tally->calls);
    }
    g_string_append(out, durations->str);
}
