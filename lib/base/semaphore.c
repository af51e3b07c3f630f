#include "base/semaphore.h"

#include "base/monitor.h"

struct Semaphore {
    Monitor monitor;
    unsigned places, taken;
    GQueue waiting;
};

Semaphore *semaphore_new(unsigned places)
{
    Semaphore *semaphore = g_new(Semaphore, 1);
    *semaphore = (Semaphore){MONITOR_INIT, .places = places};
    return semaphore;
}

void semaphore_free(Semaphore *semaphore)
{
    g_free(semaphore);
}

unsigned semaphore_places(const Semaphore *semaphore)
{
    return semaphore->places;
}

bool semaphore_acquire(Semaphore *semaphore, Stop *stop, GError **error)
{
    HOLD(&semaphore->monitor);
    GList ticket = {0};
    g_queue_push_tail_link(&semaphore->waiting, &ticket);
    bool wanted;
    while ((wanted = stop_check(stop, error)) &&
           (semaphore->waiting.head != &ticket || semaphore->taken == semaphore->places))
        monitor_wait_for(&semaphore->monitor, STOP_POLL);
    g_queue_unlink(&semaphore->waiting, &ticket);
    semaphore->taken += wanted;
    if (semaphore->taken < semaphore->places)
        monitor_wake_all(&semaphore->monitor);
    return wanted;
}

void semaphore_release(Semaphore *semaphore)
{
    HOLD(&semaphore->monitor);
    semaphore->taken--;
    monitor_wake_all(&semaphore->monitor);
}

bool semaphore_is_contended(Semaphore *semaphore)
{
    HOLD(&semaphore->monitor);
    return semaphore->waiting.length > 0;
}
