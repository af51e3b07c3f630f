/* Jobs: lists of actions that the operator keeps as files. They are read each time they are used.
 */
#pragma once
#include "transfer/transfer.h"

/* What jobs need from the server's settings. Everything is borrowed; text is NULL if unset. */
typedef struct {
    const char *folder, *target_url, *files_folder;
    GHashTable *routes; /* the name of each ECHO_ROUTE_<ROUTE>_URL that is set -> its Pool */
    const Loader *loader;
    const char *credentials_path; /* Google's, which may name a project */
} Jobs;

/* An array of {name, actions, fault}, by name. The caller owns it. */
cJSON *jobs_list(const Jobs *jobs, GError **error);
/* ERROR_INVALID unless there is such a job, and it has no fault. */
MUST_CHECK bool job_check(const Jobs *jobs, const char *name, GError **error);
/* Runs the actions of the export's job in order, up to the first that fails. */
MUST_CHECK bool job_run(const Jobs *jobs, Run *run, GError **error);

/* Takes one finding, whose `status` is "ok", "warning" or "failed". It borrows the texts. */
typedef void (*Finder)(void *context, const char *name, const char *status, const char *message);
/* Tries what each action will need, and changes nothing. */
void job_rehearse(const Jobs *jobs, const char *name, Stop *stop, Finder find, void *context);
