#include "server/traffic.h"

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

struct Traffic {
    Monitor monitor;
    GPtrArray *tallies;
};

Traffic *traffic_new(void)
{
    Traffic *traffic = g_new(Traffic, 1);
    *traffic = (Traffic){MONITOR_INIT, g_ptr_array_new_with_free_func(g_free)};
    return traffic;
}

void traffic_free(Traffic *traffic)
{
    g_ptr_array_unref(traffic->tallies);
    g_free(traffic);
}

static Tally *tally_of(Traffic *traffic, const char *method, const char *route)
{
    for (guint i = 0; i < traffic->tallies->len; i++) {
        Tally *tally = traffic->tallies->pdata[i];
        if (g_str_equal(tally->route, route) && g_str_equal(tally->method, method))
            return tally;
    }
    g_ptr_array_add(traffic->tallies, g_memdup2(&(Tally){method, .route = route}, sizeof(Tally)));
    return traffic->tallies->pdata[traffic->tallies->len - 1];
}

void traffic_count(Traffic *traffic, const char *method, const char *route, unsigned status,
                   int64_t took)
{
    double seconds = (double)took / SECOND;
    HOLD(&traffic->monitor);
    Tally *tally = tally_of(traffic, method, route);
    tally->by_status[status % STATUSES]++;
    tally->calls++;
    tally->seconds += seconds;
    for (int i = 0; i < BUCKETS; i++)
        tally->within[i] += seconds <= BOUNDS[i];
}

void traffic_write(Traffic *traffic, GString *out)
{
    g_autoptr(GString) durations =
        g_string_new("# HELP " DURATION " How long this server took to answer.\n"
                     "# TYPE " DURATION " histogram\n");
    g_string_append(out, "# HELP " REQUESTS
                         " Calls that this server has answered.\n# TYPE " REQUESTS " counter\n");
    HOLD(&traffic->monitor);
    for (guint i = 0; i < traffic->tallies->len; i++) {
        const Tally *tally = traffic->tallies->pdata[i];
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
