/* The columns of a Postgres query, and its rows in the forms that format/ expects for them. */
#pragma once
#include "base/pg.h"
#include "format/columns.h"

typedef struct {
    Columns *columns;
    char *signature; /* of the types, to notice a change */
    char *wrapper_start, *wrapper_end;
} Shape;

/* Plans `query`, which has no closing semicolon, without running it. */
Shape *shape_of(Pg *pg, const char *query, GError **error);
void shape_free(Shape *shape);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shape, shape_free)

typedef struct {
    size_t rows, bytes;
} CopyTotals;

/* Hands over each row of `query` as a binary tuple, and adds to `totals`. Call it within
 * reading_begin(). ERROR_AGAIN if the query no longer has this shape. */
MUST_CHECK bool shape_copy(Pg *pg, const Shape *shape, const char *query, CopyHandler handle,
                           void *context, CopyTotals *totals, GError **error);
