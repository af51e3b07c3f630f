/* Turns a query in BigQuery's SQL into one for Postgres, with the functions of 2_queries.sql. It
 * knows a modest part of the language, and refuses what only Postgres would take. */
#pragma once
#include "tests/fakes/tables.h"

typedef struct {
    GString *sql;
    GPtrArray *tables;     /* the names of those that it reads */
    GHashTable *spellings; /* of its names, by their lower case; "*" too if it selects that */
} Translation;

void translation_clear(Translation *translation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Translation, translation_clear)

/* `project` completes a table's name that has none. */
MUST_CHECK bool translate_query(FakeTables *tables, const char *project, const char *query,
                                Translation *translation, GError **error);
