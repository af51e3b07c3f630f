/* Steps that many tests of runs through Stado share. Any failure fails the test. */
#pragma once
#include "tests/support/stand_ins.h"

#define INSERT "stado.insert"
#define AN_HOUR_AGO "now() - interval '1 hour' - i * interval '1 ms'"

#define assert_warns(report, part) assert_contains(warnings_of(report), part)
#define assert_no_warning(report) ck_assert_str_eq(member(report, "warnings"), "[]")
#define assert_error(report, part) assert_contains(json_text(report, "error"), part)

/* A report's warnings, a line each. */
const char *warnings_of(const cJSON *report);
/* Makes the sources, and a role with only the rights that the manual asks for. Returns its URL. */
const char *least_role(Database *database, const char **role);
/* Runs it, expecting "done" with `rows` rows found and loaded. Returns the report. */
const cJSON *run_loading(const Server *server, const char *id, int64_t rows);
/* Makes Stado's body cap so small that 2,000 minimal events take dozens of requests. */
void use_small_pages(Rig *rig);
/* Starts a run, and returns its report once some pages are recorded and Stado holds a later one
 * without an answer. Needs 2,000 rows. fake_release() serves it. */
const cJSON *start_stalled(Rig *rig, const char *id);
/* Mends the stand-in, and lets the requests go on that it holds. */
void let_go(Rig *rig);
/* Makes Stado refuse for good each request that holds `marker`, until fake_mend(). */
void refuse_requests_with(Rig *rig, const char *marker);
/* Gives EVENTS the columns that the export has now. */
void fit_table(Rig *rig, const char *id);
/* How many rows EVENTS has. */
int64_t rows_stored(Rig *rig);
/* PATCHes the members in `changes` ("'paused':true"), and returns the export. */
const cJSON *change_export(const Server *server, const char *id, const char *changes);
/* Moves every export and report into the past by the SQL interval. */
void age_exports(Database *database, const char *interval);
