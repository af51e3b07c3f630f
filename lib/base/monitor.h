/* A mutex with its condition, on pthreads because ThreadSanitizer understands those. */
#pragma once
#include <glib.h>
#include <pthread.h>
#include <stdint.h>

/* Start one as MONITOR_INIT. It needs no cleanup. */
typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} Monitor;

#define MONITOR_INIT ((Monitor){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER})

/* Holds the monitor to the end of the enclosing block. */
#define HOLD(monitor) HeldMonitor G_PASTE(held_, __LINE__) HELD_TO_END = monitor_enter(monitor)
#define HELD_TO_END __attribute__((cleanup(monitor_leave), unused))
typedef Monitor *HeldMonitor;

Monitor *monitor_enter(Monitor *monitor);
void monitor_leave(Monitor **monitor);
/* These need the monitor held. A wait may end early, so call it in a loop. */
void monitor_wait(Monitor *monitor);
void monitor_wait_for(Monitor *monitor, int64_t microseconds);
void monitor_wake_all(Monitor *monitor);

/* Aborts when the system has no thread left, as running out of memory does. */
pthread_t thread_start(void *(*work)(void *), void *argument);
