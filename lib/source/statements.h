/* The start of a source that has one slice for each of some SQL texts. */
#pragma once
#include "source/source.h"

typedef struct {
    Source base;
    char *const *sqls; /* borrowed; ended by NULL */
    size_t given;
} Statements;

/* Its `next`. */
bool statements_next(Source *base, Slice **slice, Stop *stop, GError **error);
