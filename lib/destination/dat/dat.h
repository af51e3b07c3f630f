/* A job's .dat: lines of a text COPY in a scratch file, which no ending can leave behind. */
#pragma once
#include "destination/destination.h"

#include <stdio.h>

typedef struct Dat Dat;

/* Borrows `run`, whose source_rows it moves. */
Dat *dat_new(Run *run, GError **error);
void dat_free(Dat *dat);
/* These stay the Dat's own. */
Sink *dat_sink(Dat *dat);
FILE *dat_file(const Dat *dat);

/* With change detection, recent rows are read again at each run, in case one committed late. The
 * file leaves out those that an earlier job has had: all up to the stream's floor, and above it the
 * lines that the last job read. The stream stays the Dat's own. */
Stream *dat_open_stream(Dat *dat, const char *name, GError **error);
/* Rows after this time may come again, so they are to be known. */
void dat_remember_after(Dat *dat, Instant settled);

/* Ends the writing. `floor` is for dat_settle(). */
MUST_CHECK bool dat_close(Dat *dat, Instant floor, GError **error);
/* Counts its rows as loaded, once. */
void dat_count_loaded(Dat *dat);
/* The whole job has succeeded: counts the rows, and saves the floor and the lines above it. */
MUST_CHECK bool dat_settle(Dat *dat, GError **error);
