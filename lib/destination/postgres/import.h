/* Lines of a text COPY into a table of the target, all in one transaction. */
#pragma once
#include "destination/postgres/target.h"

/* Borrows `table`. With `replace` its rows go first; readers see them until the commit. */
Sink *append_begin(const TargetTable *table, bool replace, GError **error);
/* Nothing is stored before this, which is also needed when there was no row. */
MUST_CHECK bool append_commit(Sink *sink, Stop *stop, GError **error);
