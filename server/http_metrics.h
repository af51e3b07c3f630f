/* Counts and times the calls that a server answers. Any thread may call. */
#pragma once
#include <glib.h>
#include <stdint.h>

typedef struct HttpMetrics HttpMetrics;

HttpMetrics *http_metrics_new(void);
void http_metrics_free(HttpMetrics *http_metrics);

/* `method` and `route` must come from the route table, never from the caller. */
void http_metrics_count(HttpMetrics *http_metrics, const char *method, const char *route,
                        unsigned status, int64_t took);
/* Appends the figures in Prometheus's text format. */
void http_metrics_write(HttpMetrics *http_metrics, GString *out);
