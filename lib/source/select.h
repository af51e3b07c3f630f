/* An operator's SELECT on a Postgres route: its columns, and its rows in the form a sink wants. */
#pragma once
#include "source/reading.h"
#include "source/shape.h"
#include "source/source.h"

typedef enum {
    FORM_TEXT,   /* lines of a text COPY */
    FORM_BINARY, /* tuples of a binary COPY, to pass on unopened */
    FORM_OPENED, /* tuples for an encoder */
} Form;

#define NO_STAMP SIZE_MAX

typedef struct {
    Pool *pool;
    Form form;
    size_t count;
    char **names; /* ended by NULL; the caller may replace them */
    TypeId *types;
    char **casts; /* what each is converted to, or NULL */
    size_t kept;  /* this many of the columns are handed over; the caller may lower it */
    size_t stamp; /* the column of a row's time, which then also comes before the others */
    Shape *shape;
    Columns opened; /* the kept ones, in FORM_OPENED */
} Select;

/* Plans `sql`, which has no closing semicolon, without running it. Borrows `pool`. The query starts
 * in FORM_TEXT, with every column kept and no stamp. */
Select *select_describe(Pool *pool, const char *sql, Stop *stop, GError **error);
void select_free(Select *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Select, select_free)

/* Fails, naming it `name`, unless the column holds a time. */
MUST_CHECK bool select_set_stamp(Select *query, size_t column, const char *name, GError **error);
/* Converts the kept columns to `types` where Postgres has a cast, and takes FORM_BINARY if they
 * then all match. Otherwise a value goes as its text. */
MUST_CHECK bool select_convert(Select *query, const TypeId *types, Stop *stop, GError **error);
/* Takes FORM_OPENED. */
MUST_CHECK bool select_open(Select *query, const char *sql, Stop *stop, GError **error);

/* reading_begin() for it. */
MUST_CHECK bool select_begin(const Select *query, Stop *stop, PooledConnection *connection,
                             GError **error);
/* A SELECT of the greatest stamp in `sql` with its number of rows, as one record. The caller owns
 * it. */
char *select_newest(const Select *query, const char *sql);
/* Hands over each row of `sql`, which differs from the described text in its values at most. In
 * FORM_TEXT the stamp is its binary form as a bytea. */
MUST_CHECK bool select_copy(const Select *query, Pg *pg, const char *sql, CopyHandler handle,
                            void *context, GError **error);

/* A slice for each of `sqls`, which end with NULL. Borrows both. */
Source *select_source_new(const Select *query, char *const *sqls);
