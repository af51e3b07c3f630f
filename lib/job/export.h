/* What export.c and export_run.c share. */
#pragma once
#include "job/action.h"

/* The index of `name` in `names`, which may be NULL, or else of one that differs only in letter
 * case; or -1. */
ptrdiff_t name_index(char **names, const char *name);
bool export_run(const Action *action, Progress *progress, GError **error);
bool export_rehearse(const Action *action, Progress *progress, GError **error);
