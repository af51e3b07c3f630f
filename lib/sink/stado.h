/* Streams pages into BigQuery through Stado's google.bigquery.insert. */
#pragma once
#include "sink/destination.h"
#include "sink/sink.h"

/* The gateway, shared by every run so that all know its body cap. */
typedef struct Stado Stado;

/* Copies its arguments. */
Stado *stado_new(const char *base_url, const char *token);
void stado_free(Stado *stado);

/* Borrows everything. `encoder` must be of DIALECT_STREAM. */
Sink *stado_sink_new(Stado *stado, Run *run, const Destination *destination,
                     const Encoder *encoder);
