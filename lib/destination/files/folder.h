/* Files under a folder. They wait in a private one until every file is whole and on disk, and are
 * then renamed into place. So a query that fails midway replaces none. */
#pragma once
#include "destination/files/writer.h"

/* Makes `root` if need be. */
Writer *folder_writer_open(Task *task, const char *root, GError **error);
/* Fails unless files could be written under `root`. Makes nothing. */
MUST_CHECK bool folder_check(const char *root, GError **error);
