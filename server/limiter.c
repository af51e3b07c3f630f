#include "server/limiter.h"

#include "base/monitor.h"

#include <sys/socket.h>

struct Guest {
    GList link;
    GQueue *line; /* the one it stands in; NULL once it is displaced */
    int socket;
};

struct ConnectionLimiter {
    Monitor monitor;
    GQueue strangers, trusted, working; /* each with the longest-standing first */
};

ConnectionLimiter *limiter_new(void)
{
    ConnectionLimiter *limiter = g_new(ConnectionLimiter, 1);
    *limiter = (ConnectionLimiter){.monitor = MONITOR_INIT};
    return limiter;
}

void limiter_free(ConnectionLimiter *limiter)
{
    g_free(limiter);
}

/* To the back of `line`, or out if that is NULL. */
static void move(Guest *guest, GQueue *line)
{
    if (guest->line == NULL)
        return;
    g_queue_unlink(guest->line, &guest->link);
    guest->line = line;
    if (line != NULL)
        g_queue_push_tail_link(line, &guest->link);
}

Guest *limiter_enter(ConnectionLimiter *limiter, int socket)
{
    HOLD(&limiter->monitor);
    if (limiter->strangers.length + limiter->trusted.length + limiter->working.length >=
        MAX_CONNECTIONS) {
        /* Some strangers are always spared, since every caller arrives as one. */
        bool few_strangers = limiter->strangers.length < MAX_CONNECTIONS / 4;
        Guest *idlest = g_queue_peek_head(
            few_strangers && limiter->trusted.length > 0 ? &limiter->trusted : &limiter->strangers);
        if (idlest != NULL) {
            shutdown(idlest->socket, SHUT_RDWR);
            move(idlest, NULL);
        }
    }
    Guest *guest = g_new(Guest, 1);
    *guest = (Guest){{.data = guest}, &limiter->strangers, socket};
    g_queue_push_tail_link(guest->line, &guest->link);
    return guest;
}

void limiter_leave(ConnectionLimiter *limiter, Guest *guest)
{
    HOLD(&limiter->monitor);
    move(guest, NULL);
    g_free(guest);
}

void limiter_trust(ConnectionLimiter *limiter, Guest *guest)
{
    HOLD(&limiter->monitor);
    move(guest, &limiter->trusted);
}

bool limiter_start_work(ConnectionLimiter *limiter, Guest *guest)
{
    HOLD(&limiter->monitor);
    if (limiter->working.length >= MAX_CALLS_AT_WORK)
        return false;
    move(guest, &limiter->working);
    return true;
}
