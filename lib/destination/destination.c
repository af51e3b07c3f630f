#include "destination/destination.h"

void sink_free(Sink *sink)
{
    if (sink != NULL)
        sink->free(sink);
}

static void refusal_free(void *pointer)
{
    RejectedRow *refusal = pointer;
    g_free(refusal->id);
    g_free(refusal->column);
    g_free(refusal->reason);
    g_free(refusal);
}

GPtrArray *refusals_new(void)
{
    return g_ptr_array_new_with_free_func(refusal_free);
}

void refusals_add(GPtrArray *refusals, Bytes id, Instant time, Fault fault)
{
    RejectedRow *refusal = g_new(RejectedRow, 1);
    *refusal = (RejectedRow){g_strndup(id.size > 0 ? id.data : "", id.size), time,
                             g_strdup(fault.column), g_strdup(fault.reason)};
    g_ptr_array_add(refusals, refusal);
}
