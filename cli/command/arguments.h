/* Turns the words after a verb into the fields of its call. */
#pragma once
#include "cli/command/verbs.h"

/* `words` is ended by NULL. A wrong invocation gives ERROR_INVALID. The caller owns the result. */
cJSON *arguments_read(const Verb *verb, char *const *words, GError **error);
