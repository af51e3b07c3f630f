/* The columns of a Postgres query, and its rows in the forms that format/ expects for them. */
#pragma once
#include "format/columns.h"
#include "postgres/pg.h"

typedef struct {
    Columns *columns;
    char *signature; /* of the types, to notice a change */
    char *wrapper_start, *wrapper_end;
} Shape;

/* A result without rows that has the columns of `query`. */
PGresult *shape_describe(Pg *pg, const char *query, GError **error);
/* Plans `query`, which has no closing semicolon, without running it. */
Shape *shape_of(Pg *pg, const char *query, GError **error);
void shape_free(Shape *shape);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shape, shape_free)

typedef struct {
    size_t rows, bytes;
} CopyTotals;

/* Runs a binary COPY … TO STDOUT, hands over each tuple as it is, and adds to `totals`. */
MUST_CHECK bool copy_tuples(Pg *pg, const char *copy, CopyHandler handle, void *context,
                            CopyTotals *totals, GError **error);
/* Hands over each row of `query` as a binary tuple, and adds to `totals`. Call it within
 * reading_begin(). ERROR_AGAIN if the query no longer has this shape. */
MUST_CHECK bool shape_copy(Pg *pg, const Shape *shape, const char *query, CopyHandler handle,
                           void *context, CopyTotals *totals, GError **error);
