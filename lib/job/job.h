/* Jobs: lists of actions that the operator keeps as files. They are read each time they are used.
 */
#pragma once
#include "job/context.h"

/* An array of {name, actions, fault}, by name. The caller owns it. */
cJSON *jobs_list(const char *jobs_folder, GError **error);
/* ERROR_INVALID unless there is such a job, and it has no fault. */
Job *job_load(const char *jobs_folder, const char *name, GError **error);

/* Runs the actions of the export's job in order, up to the first that fails. */
MUST_CHECK bool job_run(const Clients *clients, Run *run, GError **error);
/* Tries what each action will need, and notes in `task` what it finds, under the action's name. */
void job_check(const Clients *clients, Pool *store, const char *name, Task *task);
