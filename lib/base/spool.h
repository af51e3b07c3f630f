/* Rows that wait, in order and in bounded memory: many go on to a scratch file. */
#pragma once
#include "postgres/pg.h"

#include <stdio.h>

/* Start one as {0}. */
typedef struct {
    GString *memory;
    FILE *file;
} Held;

/* Adds the row that is `head` followed by `rest`. */
MUST_CHECK bool held_add(Held *held, Bytes head, Bytes rest, GError **error);
/* Hands every row over, and forgets them. */
MUST_CHECK bool held_release(Held *held, CopyHandler handle, void *context, GError **error);
/* Forgets them. It may be used again. */
void held_clear(Held *held);
