/* A row on its way from a source to a sink, in the form that COPY gives it. */
#pragma once
#include "base/bytes.h"
#include "base/instant.h"

/* Everything is borrowed, and valid for one call. */
typedef struct {
    Bytes raw;           /* one binary tuple, or one line of a text COPY */
    const Bytes *fields; /* of a binary tuple; `data` is NULL for SQL's NULL */
    Bytes id;            /* as text; empty unless the source tells its rows apart */
    Instant time;
} Row;

/* What a binary COPY starts and ends with. */
#define COPY_HEADER ((Bytes){"PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19})
#define COPY_TRAILER ((Bytes){"\377\377", 2})

/* Takes the header off a binary COPY's first message, and the trailer off its last. What is left
 * is one tuple, or nothing. */
MUST_CHECK bool row_unframe(Bytes *message, bool first, GError **error);
/* Finds the `count` fields of a binary tuple. */
MUST_CHECK bool row_split(Bytes tuple, Bytes *fields, size_t count, GError **error);
/* Takes one length-prefixed value off the front of `rest`. False if it is cut short. */
static inline bool row_take_value(Bytes *rest, Bytes *value)
{
    if (rest->size < 4)
        return false;
    int32_t length = read_int32(rest->data);
    size_t size = length < 0 ? 0 : (size_t)length;
    if (size > rest->size - 4)
        return false;
    *value = (Bytes){length < 0 ? NULL : rest->data + 4, size};
    *rest = (Bytes){rest->data + 4 + size, rest->size - 4 - size};
    return true;
}
