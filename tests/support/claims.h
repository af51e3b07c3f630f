/* A run without a server, for tests of the loader's parts. Any failure fails the test. */
#pragma once
#include "store/run.h"
#include "tests/support/database.h"

typedef struct {
    Database *database; /* new, and migrated */
    Pool *pool;
    Run *run; /* of a job's export */
} Bench;

Bench bench_new(void);
