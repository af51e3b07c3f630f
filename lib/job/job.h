/* Jobs: lists of actions that the operator keeps as files. They are read each time they are used.
 */
#pragma once
#include "load/delivery.h"

/* What jobs need from the server's settings. Everything is borrowed; text is NULL if unset. */
typedef struct {
    const char *folder, *target_url, *files_folder;
    GHashTable *routes; /* the name of each ECHO_ROUTE_<ROUTE>_URL that is set -> its Pool */
    const Loader *loader;
} Jobs;

/* An array of {name, actions, fault}, by name. The caller owns it. */
cJSON *jobs_list(const Jobs *jobs, GError **error);
/* ERROR_INVALID unless there is such a job, and it has no fault. */
MUST_CHECK bool job_check(const Jobs *jobs, const char *name, GError **error);
/* Runs the actions of the export's job in order, up to the first that fails. */
MUST_CHECK bool job_run(const Jobs *jobs, Run *run, GError **error);
