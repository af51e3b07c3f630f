/* Time on a job's route, in the terms of its timestamp column. One without a zone is in the
 * connection's, and its Instants count as if that were UTC. */
#pragma once
#include "format/columns.h"
#include "store/checkpoint.h"

typedef struct {
    Instant now;
    Instant latest;  /* a row with a later time is from the future */
    Instant horizon; /* no row at or before it can still appear */
} RouteClock;

/* Call it within reading_begin(); it holds for snapshots taken afterwards. Keeps its marks in
 * `stream`. `late` is how much older than its transaction a row's time may be. */
MUST_CHECK bool route_clock_read(Pg *pg, Stream *stream, TypeId type, int64_t late,
                                 RouteClock *clock, GError **error);

/* `time` as Postgres reads it back, for the caller to free. `*repeat` is how far its wall-clock
 * reading, without the offset, would be taken to lie ahead: above 0 in an hour that comes twice. */
char *route_clock_spell(Pg *pg, TypeId type, Instant time, int64_t *repeat, GError **error);
