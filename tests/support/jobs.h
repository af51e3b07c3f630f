/* A server with folders for jobs and files, a route `shop` and a target. Any failure fails the
 * test.
 */
#pragma once
#include "tests/support/stand_ins.h"

/* The job that the calls below work on, and its table in the target. */
#define JOB "shop.mart.items"

typedef struct {
    Rig *rig;                  /* Echo's database, the stand-in and the server */
    Database *source, *target; /* the target has the schema mart */
    const char *folder, *files, *temporary;
    const char *const *settings; /* for another rig_serve() */
    const char *id;              /* of the export, once there is one */
} JobRig;

/* Route `shop` is Echo's database, unless `settings` (may be NULL) say otherwise. */
JobRig *job_rig_start(Via via, const char *const *settings);
/* Writes a file of the job `name`. */
void put_job_file(const JobRig *jobs, const char *name, const char *file, const char *content);
/* Writes JOB's job.yaml and input.sql. */
void put_job(const JobRig *jobs, const char *yaml, const char *input);
/* Makes an hourly export of the job, and returns its id. */
const char *schedule_job(const JobRig *jobs, const char *name);
/* Runs JOB, scheduling it first if need be. The first returns its loaded_rows, and the second,
 * which expects a failure, its error. */
int64_t job_done(JobRig *jobs);
const char *job_failed(JobRig *jobs);
/* The paths of the files under `folder`, hidden ones too: sorted, with a space between them. */
const char *files_under(const char *folder);
