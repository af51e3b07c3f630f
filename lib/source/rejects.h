/* The rows that an export has set aside, read from its table again. Those that the table no longer
 * has are taken off the list. */
#pragma once
#include "source/table.h"
#include "store/checkpoint.h"

/* Borrows both. */
Source *rejects_open(Pool *pool, Stream *stream, GError **error);
