/* Lets callers that want the same text at the same time share one fetch. Each gets the result of a
 * fetch that began after it asked, so nothing it sees is stale. */
#pragma once
#include "base/error.h"

typedef struct Coalescer Coalescer;
typedef char *(*Fetch)(void *context, GError **error);

Coalescer *coalescer_new(Fetch fetch, void *context);
void coalescer_free(Coalescer *coalescer);
/* The caller owns the result. */
char *coalescer_get(Coalescer *coalescer, GError **error);
