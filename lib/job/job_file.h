/* job.yaml: the list of a job's actions. */
#pragma once
#include "job/action.h"

/* Reads the actions, and the files of each, into the job. What is wrong becomes the job's fault. */
void job_file_read(Job *job);
