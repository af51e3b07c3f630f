/* A table in the target database of jobs. Names count as written, or else in lower case. */
#pragma once
#include "format/columns.h"
#include "postgres/pg.h"

#include <stdio.h>

/* As a job's files give it. Everything is borrowed. */
typedef struct {
    const char *schema, *table;
    char **columns; /* NULL for all */
} TargetName;

typedef struct {
    Pg *pg;
    char *oid;
    char *name, *quoted_name; /* with its schema: for messages, and for SQL */
    char *key_name;           /* ak_<table>_4_uniq */
    char **columns;           /* the chosen ones, as the table spells them; NULL for all */
    TypeId *types;
    /* Set by target_table_check_key(). */
    bool *in_key;
    bool key_takes_null; /* the key counts NULLs as equal */
} TargetTable;

/* Borrows `pg`. */
TargetTable *target_table_find(Pg *pg, TargetName name, GError **error);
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

/* Statements for any transaction of ours. */
#define END_IF_ABANDONED "SET LOCAL idle_in_transaction_session_timeout = '60s';"
#define MAKE_DURABLE                                      \
    "SELECT set_config('synchronous_commit', 'on', true)" \
    " WHERE current_setting('synchronous_commit') = 'off';"

/* Begins a durable transaction that no default of the role cuts short. */
MUST_CHECK bool target_begin(Pg *pg, GError **error);
/* Commits, unless the run has been stopped meanwhile. */
MUST_CHECK bool target_commit(Pg *pg, Stop *stop, GError **error);

/* Fails unless an export of so many columns fits an import that fills `width`. */
MUST_CHECK bool target_check_width(const TargetTable *table, size_t columns, size_t width,
                                   GError **error);
/* Loads `file`, lines of a text COPY with `columns` fields, in the open transaction. With `replace`
 * the table's rows go first; readers see them until the commit. */
MUST_CHECK bool target_import(const TargetTable *table, FILE *file, size_t columns, bool replace,
                              Stop *stop, GError **error);
