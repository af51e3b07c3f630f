/* Lets a fixed number of threads in at once, first come first served. */
#pragma once
#include "base/stop.h"

typedef struct Semaphore Semaphore;

Semaphore *semaphore_new(unsigned places);
void semaphore_free(Semaphore *semaphore);
unsigned semaphore_places(const Semaphore *semaphore);

/* Waits for a place, or fails as stop_check() does. */
MUST_CHECK bool semaphore_acquire(Semaphore *semaphore, Stop *stop, GError **error);
void semaphore_release(Semaphore *semaphore);
/* Whether a thread is waiting for a place. */
bool semaphore_is_contended(Semaphore *semaphore);
