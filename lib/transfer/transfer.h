/* Takes a source's rows to a BigQuery table, each once, by whichever route the export has. */
#pragma once
#include "destination/bigquery/stado.h"
#include "google/google.h"
#include "source/source.h"

/* What loads need from the server's settings. Everything is borrowed. */
typedef struct {
    Pool *reads;           /* Echo's database, under the limit on COPYs */
    Stado *stado;          /* NULL if it is not configured */
    Google *google;        /* likewise */
    int64_t load_job_rows; /* the most in one load job */
    int64_t late;          /* how much older than its transaction a row's time may be */
    const char *hash_key;  /* may be NULL */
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

typedef enum { WAY_STADO, WAY_GOOGLE } Way;

/* The route of an export whose `via` may be NULL: then Stado if there is one, unless the table is
 * to be managed and Google is there too. Fails naming what to set if that is closed. */
MUST_CHECK bool delivery_way(const Loader *loader, const char *via, bool manage_table, Way *way,
                             GError **error);
/* Opens the stream, after settling whatever an earlier try left pending. */
Stream *delivery_open_stream(const Delivery *delivery, GError **error);
MUST_CHECK bool deliver(const Delivery *delivery, GError **error);
