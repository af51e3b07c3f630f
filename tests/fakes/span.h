/* JSON read in place, so that numbers keep their digits and values their text. */
#pragma once
#include "base/bytes.h"

#include <stdbool.h>

/* The one value that `text`, which a NUL follows, holds; no data if it is not valid JSON. */
Bytes span_parse(Bytes text);

/* Walks a valid object or array: `for (Span each = {whole}; span_next(&each);)`. */
typedef struct {
    Bytes whole;
    Bytes key; /* with its quotes; only in an object */
    Bytes value;
} Span;

bool span_next(Span *span);
/* Whether the value is that very text. */
bool span_is(Bytes value, const char *text);
/* Replaces `out` with what a string says, or with any other value's text. Returns its bytes. */
const char *span_read(Bytes value, GString *out);
