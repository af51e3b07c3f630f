#include "base/gate.h"

#include "base/monitor.h"

struct Gate {
    Monitor monitor;
    unsigned places, taken;
    GQueue waiting;
};

Gate *gate_new(unsigned places)
{
    Gate *gate = g_new(Gate, 1);
    *gate = (Gate){MONITOR_INIT, .places = places};
    return gate;
}

void gate_free(Gate *gate)
{
    g_free(gate);
}

unsigned gate_places(const Gate *gate)
{
    return gate->places;
}

bool gate_enter(Gate *gate, Stop *stop, GError **error)
{
    HOLD(&gate->monitor);
    GList ticket = {0};
    g_queue_push_tail_link(&gate->waiting, &ticket);
    bool wanted;
    while ((wanted = stop_check(stop, error)) &&
           (gate->waiting.head != &ticket || gate->taken == gate->places))
        monitor_wait_for(&gate->monitor, STOP_POLL);
    g_queue_unlink(&gate->waiting, &ticket);
    gate->taken += wanted;
    if (gate->taken < gate->places)
        monitor_wake_all(&gate->monitor);
    return wanted;
}

void gate_leave(Gate *gate)
{
    HOLD(&gate->monitor);
    gate->taken--;
    monitor_wake_all(&gate->monitor);
}
