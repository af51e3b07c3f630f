/* The one retry policy: doubling pauses with jitter, within a time budget. */
#pragma once
#include "base/stop.h"

typedef struct {
    int64_t deadline, pause;
} Retry;

/* The budget starts now, so make it before the first try. */
Retry retry_within(int64_t budget);
/* Pauses, for `at_least` if the other side asked for that. False if there is to be no further
 * try: the budget is spent or the stop is requested. The caller reports its last failure. */
bool retry_pause(Retry *retry, int64_t at_least, Stop *stop);
