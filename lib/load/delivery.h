/* Takes a source's rows to a BigQuery table, each once, by whichever route the export has. */
#pragma once
#include "sink/stado.h"
#include "source/source.h"

/* What loads need from the server's settings. Everything is borrowed. */
typedef struct {
    Pool *reads;          /* Echo's database, under the limit on COPYs */
    Stado *stado;         /* NULL if it is not configured */
    int64_t late;         /* how much older than its transaction a row's time may be */
    const char *hash_key; /* may be NULL */
} Loader;

typedef struct {
    const Loader *loader;
    Run *run;
    const char *stream_name;
    Destination destination;
    /* Called for each pass, as a pass may have to start over. The source must identify its rows. */
    Source *(*open_source)(void *context, Stream *stream, GError **error);
    void *context;
} Delivery;

MUST_CHECK bool deliver(const Delivery *delivery, GError **error);
