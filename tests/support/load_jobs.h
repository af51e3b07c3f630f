/* Steps that the tests of runs straight to Google share. Any failure fails the test. */
#pragma once
#include "tests/support/scenes.h"

/* A server that has only Google, `rows` sample events, and their export with its table. */
Rig *google_rig(int rows, const char *const *settings, const char **id);
/* What became of each load job so far, as "100,100,invalid,0": its rows, its reason for failing,
 * or "running". */
const char *load_jobs(Rig *rig);
/* Keeps maxLength out of the schemas that the server reads, so that only a job can refuse for it.
 */
void hide_length_limits(Rig *rig);
/* Runs it, expecting it to fail with an error that holds `part`. Returns the report. */
const cJSON *run_failing(const Server *server, const char *id, const char *part);
