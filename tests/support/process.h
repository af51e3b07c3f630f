/* Runs programs for tests, from the project's root. */
#pragma once
#include <glib.h>

/* A list of strings, ended by NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    int status; /* the exit code, or 128 plus the signal */
    const char *out, *err;
} Outcome;

/* The path of one of the programs under test. */
const char *built(const char *program);
/* PATH and the sanitizers' options, then `settings` ("NAME=value"; later ones win; may be NULL).
 * Google's addresses start out as a closed port on loopback, so that no test can reach them. */
char **test_environment(const char *const *settings);
/* Waits for it to end. */
Outcome run_program(const char *const *arguments, const char *const *settings);
int exit_status(int wait_status);
/* A port on loopback that nothing listens on. */
int free_port(void);
