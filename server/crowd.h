/* Keeps idle, slow and waiting clients from using up the server's connections. Any thread may call.
 */
#pragma once
#include <stdbool.h>

enum {
    MOST_CONNECTIONS = 512, /* past this, each new one displaces another that is doing nothing */
    MOST_CALLS_AT_WORK = 256,
};

typedef struct Crowd Crowd;
/* One connection. */
typedef struct Guest Guest;

Crowd *crowd_new(void);
void crowd_free(Crowd *crowd);

/* `socket` must stay open until crowd_leave(), which frees the guest. */
Guest *crowd_enter(Crowd *crowd, int socket);
void crowd_leave(Crowd *crowd, Guest *guest);

/* The guest has shown a valid bearer and is not at work. Those that have not are displaced first.
 */
void crowd_trust(Crowd *crowd, Guest *guest);
/* Until crowd_trust() is called again, the guest is never displaced. False if too many are at work.
 */
bool crowd_start_work(Crowd *crowd, Guest *guest);
