/* Keeps idle, slow and waiting clients from using up the server's connections. Any thread may call.
 */
#pragma once
#include <stdbool.h>

enum {
    MAX_CONNECTIONS = 512, /* past this, each new one displaces another that is doing nothing */
    MAX_CALLS_AT_WORK = 256,
};

typedef struct ConnectionLimiter ConnectionLimiter;
/* One connection. */
typedef struct Guest Guest;

ConnectionLimiter *limiter_new(void);
void limiter_free(ConnectionLimiter *limiter);

/* `socket` must stay open until limiter_leave(), which frees the guest. */
Guest *limiter_enter(ConnectionLimiter *limiter, int socket);
void limiter_leave(ConnectionLimiter *limiter, Guest *guest);

/* The guest has shown a valid bearer and is not at work. Those that have not are displaced first.
 */
void limiter_trust(ConnectionLimiter *limiter, Guest *guest);
/* Until limiter_trust() is called again, the guest is never displaced. False if too many are at
 * work.
 */
bool limiter_start_work(ConnectionLimiter *limiter, Guest *guest);
