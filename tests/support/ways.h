/* The ways to BigQuery, by whether the server can read the table. Any failure fails the test. */
#pragma once
#include "tests/support/scenes.h"

typedef enum { BY_LOAD_JOBS, BY_STADO, BY_STADO_UNREADABLE } Way;
/* For TEST_TIMES, whose `_i` is then a Way. */
enum { READABLE_WAYS = 2, ALL_WAYS = 3 };

/* A rig with one export into EVENTS. */
typedef struct {
    Rig *rig;
    Way way;
    const char *id;
} Trip;

/* Starts a server with `settings` (may be NULL). There is no export yet. */
Trip trip_on(Database *database, Way way, const char *const *settings);
/* Stops the server, if it runs, and starts one on the rig's database. */
void trip_serve(const Trip *trip, const char *const *settings);
/* Creates the export, with `changes` as for create_export(), and its table if there is none. */
void trip_export(Trip *trip, const char *changes);
/* Runs it, expecting "done", and that the table gains `rows` as the report says. */
const cJSON *trip_adds(const Trip *trip, int64_t rows);
/* Runs it twice, expecting a hold whose sentence has `part`, and that no row is sent. */
void trip_is_held(const Trip *trip, const char *part);
/* PATCHes "accept" or "reset", which must end the hold. */
void trip_answer(const Trip *trip, const char *choice);
