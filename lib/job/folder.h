/* A job's folder in ECHO_JOBS_DIR. Nothing outside that is ever read. */
#pragma once
#include "base/error.h"

#define JOB_FILE "job.yaml"
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    char *root;                   /* the jobs' folder, without links */
    char *name, *folder;          /* route.schema.table, and route/schema/table */
    char *route, *schema, *table; /* the parts of the name */
    GPtrArray *actions;           /* of Action; NULL until job_file_read() */
    struct {
        char *file, *cause; /* NULL for a sound job */
        int line;
    } fault;
} Job;

/* For both, `jobs_folder` is the setting, which may be NULL. No file is read yet. */

/* ERROR_INVALID if there is no such job. */
Job *job_find(const char *jobs_folder, const char *name, GError **error);
/* An array that owns its Jobs, in the order of their names. */
GPtrArray *jobs_find(const char *jobs_folder, GError **error);
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

bool job_is_on_bigquery(const Job *job);
/* `file` is within the job's folder. Always returns false. */
bool job_fault(Job *job, const char *file, int line, const char *format, ...) G_GNUC_PRINTF(4, 5);
/* The bytes of a file in the job's folder, for the caller to free. */
GString *job_read(const Job *job, const char *file, GError **error);
