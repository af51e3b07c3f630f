/* Lets a fixed number of threads in at once, first come first served. */
#pragma once
#include "base/stop.h"

typedef struct Gate Gate;

Gate *gate_new(unsigned places);
void gate_free(Gate *gate);
unsigned gate_places(const Gate *gate);

/* Waits for a place, or fails as stop_check() does. */
MUST_CHECK bool gate_enter(Gate *gate, Stop *stop, GError **error);
void gate_leave(Gate *gate);
