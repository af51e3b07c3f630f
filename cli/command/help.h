/* What the command says about itself. packaging/ makes the manual page and completion from this:
 * a term is indented by two spaces, and its meaning by six. */
#pragma once
#include "cli/command/verbs.h"

/* On standard output: all of it if `verb` is NULL, else that verb and its flags. */
void help_print(const Verb *verb);
/* On standard error: the refusal of `word`, which is no verb. */
void help_refuse_verb(const char *word);
