/* The table of routes, and who may call each. openapi.yaml describes the same. */
#pragma once
#include "server/call.h"

/* The internal bearer may call anything; this is who else may. */
typedef enum { FOR_ANYONE, FOR_READERS, FOR_CRON, FOR_INTERNAL } Access;

struct Route {
    const char *method, *path; /* a path that ends in * takes all that start like it */
    Access access;
    Handler handle;
    const char *fields; /* space-separated; NULL to ignore the query and the body */
};

/* Ended by an entry without a path. */
extern const Route ROUTES[];

/* Finds the route and checks the Authorization header, which may be NULL. False after answering
 * `call` with a refusal; `allowed` then gets the path's methods if that is a 405. */
bool routes_admit(Call *call, const char *method, const char *authorization, GString *allowed);
/* Answers with {"error": message}. */
void routes_refuse(Call *call, unsigned status, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Runs the route's handler, and answers its failure too. Takes `query`, an object of strings. */
void routes_serve(Call *call, cJSON *query, Bytes body);
