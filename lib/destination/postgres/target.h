/* A table in the target database of jobs. Names count as written, or else in lower case. */
#pragma once
#include "destination/destination.h"
#include "format/columns.h"
#include "postgres/pg.h"

typedef struct {
    Pg *pg;
    char *oid, *name; /* `name` is with its schema, and safe in SQL */
    char *key_name;   /* ak_<table>_4_uniq */
    char **columns;   /* the chosen ones, as the table spells them; NULL for all */
    TypeId *types;
    /* Set by target_table_check_key(). */
    bool *in_key;
    bool key_takes_null; /* the key counts NULLs as equal */
} TargetTable;

/* Borrows `pg`. `cols` may be NULL. */
TargetTable *target_table_find(Pg *pg, const char *schema, const char *table, char **cols,
                               GError **error);
void target_table_free(TargetTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TargetTable, target_table_free)
/* Fails, saying what is expected, unless the table has its key on exactly these columns. */
MUST_CHECK bool target_table_check_key(TargetTable *table, char **pkcols, GError **error);

typedef enum { COLUMNS_ALL, COLUMNS_OF_KEY, COLUMNS_NOT_OF_KEY } ColumnChoice;

/* `pattern` for each such column, with its quoted name for every @, joined by `separator`. The
 * caller owns it. */
char *target_table_list(const TargetTable *table, ColumnChoice choice, const char *pattern,
                        const char *separator);
/* Starts a COPY of the table's chosen columns into `relation`. */
MUST_CHECK bool target_copy_start(const TargetTable *table, const char *relation, bool binary,
                                  GError **error);

/* Begins a durable transaction that no default of the role cuts short. */
MUST_CHECK bool target_begin(Pg *pg, GError **error);
/* Commits, unless the run has been stopped meanwhile. */
MUST_CHECK bool target_commit(Pg *pg, Stop *stop, GError **error);

/* An add_row for sinks that take rows as COPY gave them. */
Fault add_raw_row(const Sink *sink, Page *page, const Row *row);
