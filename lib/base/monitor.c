#include "base/monitor.h"

#include "base/instant.h"

Monitor *monitor_enter(Monitor *monitor)
{
    pthread_mutex_lock(&monitor->mutex);
    return monitor;
}

void monitor_leave(Monitor **monitor)
{
    pthread_mutex_unlock(&(*monitor)->mutex);
}

void monitor_wait(Monitor *monitor)
{
    monitor_wait_for(monitor, HOUR);
}

void monitor_wait_for(Monitor *monitor, int64_t microseconds)
{
    int64_t end = g_get_monotonic_time() + microseconds;
    struct timespec deadline = {.tv_sec = end / SECOND, .tv_nsec = end % SECOND * 1000};
    pthread_cond_clockwait(&monitor->changed, &monitor->mutex, CLOCK_MONOTONIC, &deadline);
}

void monitor_wake_all(Monitor *monitor)
{
    pthread_cond_broadcast(&monitor->changed);
}

pthread_t thread_start(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    int status = pthread_create(&thread, NULL, work, argument);
    if (status != 0)
        g_error("cannot start a thread: %s", g_strerror(status));
    return thread;
}
