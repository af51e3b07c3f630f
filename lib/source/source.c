#include "source/source.h"

Slice *slice_new(char *query)
{
    Slice *slice = g_new(Slice, 1);
    *slice = (Slice){.after = INSTANT_MIN, .through = INSTANT_MAX, .horizon = INSTANT_MIN};
    slice->query = query;
    return slice;
}

void slice_free(Slice *slice)
{
    if (slice == NULL)
        return;
    g_free(slice->query);
    g_free(slice);
}

void source_free(Source *source)
{
    if (source != NULL)
        source->free(source);
}
