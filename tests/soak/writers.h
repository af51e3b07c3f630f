/* Threads that add events as awkwardly as the guarantee allows: in slow and prepared transactions,
 * stamped early, at equal times, and rolled back. They outlast restarts of Postgres. */
#pragma once
#include <glib.h>

/* What ECHO_LATE_ROW_SECONDS must be: short, so that floors move and slow commits exceed it. */
#define WRITERS_LATE_SECONDS "1"

typedef struct Writers Writers;

/* Borrows `url`. */
Writers *writers_start(const char *url, GRand *seeds);
/* Returns once every transaction has ended, so Postgres must be up. Frees them. */
void writers_stop(Writers *writers);
