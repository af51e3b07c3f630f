/* A thread that does one chore at once, and then again after each pause. */
#pragma once
#include "base/stop.h"

typedef struct Ticker Ticker;

/* `stop` is requested when the ticker is freed; a chore that waits should heed it. */
typedef void (*Chore)(void *context, Stop *stop);

Ticker *ticker_new(int64_t pause, Chore chore, void *context);
/* Cuts the present or next pause short. Any thread may call. */
void ticker_wake(Ticker *ticker);
/* Waits for a chore that is under way. Accepts NULL. */
void ticker_free(Ticker *ticker);
