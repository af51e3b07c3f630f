/* A source database, the stand-in and a server that is pointed at it. Any failure fails the test.
 *
 *     Rig *rig = rig_start(VIA_STADO, NULL);
 *     add_sample_events(rig->database, 1000);
 *     run_export(rig->server, rig_export(rig, ""), "done");
 *     assert_delivered(rig, 1000);
 */
#pragma once
#include "tests/fakes/fake.h"
#include "tests/support/server.h"

/* Where create_export() loads, and that table's name in `warehouse`. */
#define EVENTS_TABLE "acme-data.echo.events"
#define EVENTS "\"" EVENTS_TABLE "\""

/* Which of the two the server gets settings for. */
typedef enum { VIA_STADO = 1, VIA_GOOGLE = 2, VIA_BOTH = 3 } Via;

typedef struct {
    Database *database;  /* Echo's */
    Database *warehouse; /* the stand-in's tables, to query: see tests/fakes/tables.h */
    Fake *fake;          /* it has the dataset acme-data.echo, in the US */
    Server *server;      /* the one that was started last */
} Rig;

/* A new database, the stand-in, and a server with `settings` (may be NULL) as well. */
Rig *rig_start(Via via, const char *const *settings);
/* The same around a database of the test's own, with no server yet. */
Rig *rig_on(Database *database);
/* Starts a server, or one more. */
Server *rig_serve(Rig *rig, Via via, const char *const *settings);
/* The setting for a new credentials file: see fake_credentials(). */
const char *rig_credentials(const Rig *rig, const char *type);
/* What rig_serve() passes to server_start(). */
const char *const *rig_settings(const Rig *rig, Via via, const char *const *settings);

/* create_export(), and its table, made from the schema that the server gives for it. */
const char *rig_export(Rig *rig, const char *changes);
/* Makes a table, or adds columns. In `fields` each ' becomes a ": "[{'name':'id','type':'INT64'}]"
 */
void rig_table(Rig *rig, const char *table, const char *fields);
/* The table's name for use in sql(rig->warehouse, …). */
const char *rig_relation(const Rig *rig, const char *table);

typedef struct {
    int64_t source_rows;
    int64_t lost;     /* source rows whose id the table lacks */
    int64_t repeated; /* rows beyond the first of each id */
    int64_t changed;  /* rows that differ from the source's in a column that both have */
    int64_t foreign;  /* rows whose id the source lacks */
} Comparison;

/* `source` is what may follow FROM: a table, or a subquery with an alias. */
Comparison rig_compare(Rig *rig, const char *source, const char *table);
/* The source has `rows` rows, and the table has each once, unchanged, and no other. */
#define assert_same_rows(rig, source, table, rows) \
    check_same_rows(rig_compare(rig, source, table), rows, __FILE__, __LINE__)
#define assert_delivered(rig, rows) \
    assert_same_rows(rig, "web_analytics_events", EVENTS_TABLE, rows)
void check_same_rows(Comparison found, int64_t rows, const char *file, int line);
