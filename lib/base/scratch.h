/* Private files without a name, under TMPDIR. They vanish when closed, or with the process. */
#pragma once
#include "base/error.h"

#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* Open for reading and writing. The caller closes it. */
FILE *scratch_open(GError **error);
/* Turns errno into an error about a scratch file. Always returns false. */
bool scratch_failed(GError **error);
