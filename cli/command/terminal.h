/* All that the command prints of other people's text. Control characters come out as \u001b and
 * the like, so that no answer can drive a terminal. */
#pragma once
#include "base/json.h"

/* One line on standard error. */
void terminal_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Keeps the line breaks. */
void terminal_say_lines(const char *text);
/* Indented, on standard output. */
void terminal_print_json(const cJSON *value);
