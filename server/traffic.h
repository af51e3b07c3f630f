/* Counts and times the calls that a server answers. Any thread may call. */
#pragma once
#include <glib.h>
#include <stdint.h>

typedef struct Traffic Traffic;

Traffic *traffic_new(void);
void traffic_free(Traffic *traffic);

/* `method` and `route` must come from the route table, never from the caller. */
void traffic_count(Traffic *traffic, const char *method, const char *route, unsigned status,
                   int64_t took);
/* Appends the figures in Prometheus's text format. */
void traffic_write(Traffic *traffic, GString *out);
