#include "server/crowd.h"

#include "base/monitor.h"

#include <sys/socket.h>

struct Guest {
    GList link;
    GQueue *line; /* the one it stands in; NULL once it is displaced */
    int socket;
};

struct Crowd {
    Monitor monitor;
    GQueue strangers, trusted, working; /* each with the longest-standing first */
};

Crowd *crowd_new(void)
{
    Crowd *crowd = g_new(Crowd, 1);
    *crowd = (Crowd){.monitor = MONITOR_INIT};
    return crowd;
}

void crowd_free(Crowd *crowd)
{
    g_free(crowd);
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

Guest *crowd_enter(Crowd *crowd, int socket)
{
    HOLD(&crowd->monitor);
    if (crowd->strangers.length + crowd->trusted.length + crowd->working.length >=
        MOST_CONNECTIONS) {
        /* Some strangers are always spared, since every caller arrives as one. */
        bool few_strangers = crowd->strangers.length < MOST_CONNECTIONS / 4;
        Guest *idlest = g_queue_peek_head(
            few_strangers && crowd->trusted.length > 0 ? &crowd->trusted : &crowd->strangers);
        if (idlest != NULL) {
            shutdown(idlest->socket, SHUT_RDWR);
            move(idlest, NULL);
        }
    }
    Guest *guest = g_new(Guest, 1);
    *guest = (Guest){{.data = guest}, &crowd->strangers, socket};
    g_queue_push_tail_link(guest->line, &guest->link);
    return guest;
}

void crowd_leave(Crowd *crowd, Guest *guest)
{
    HOLD(&crowd->monitor);
    move(guest, NULL);
    g_free(guest);
}

void crowd_trust(Crowd *crowd, Guest *guest)
{
    HOLD(&crowd->monitor);
    move(guest, &crowd->trusted);
}

bool crowd_start_work(Crowd *crowd, Guest *guest)
{
    HOLD(&crowd->monitor);
    if (crowd->working.length >= MOST_CALLS_AT_WORK)
        return false;
    move(guest, &crowd->working);
    return true;
}
