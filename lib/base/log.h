/* The log: one line an event, on standard error, from any thread. */
#pragma once
#include <glib.h>

/* Leaves out what error_quote() marked, and keeps control characters from breaking the line. */
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
