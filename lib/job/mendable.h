/* A check runs no script, so it may miss a table or a column that a script would have made. */
#pragma once
#include "job/action.h"

/* The messages of the action's failures that are of this kind. The caller owns them. */
char **mendable_failures(const Action *action, JobContext *context);
