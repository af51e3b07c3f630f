/* The lines of a file in COPY's text format, as rows. */
#pragma once
#include "source/source.h"

#include <stdio.h>

/* Borrows `file`, a scratch file, and reads it from its start. */
Source *lines_source_new(FILE *file);
