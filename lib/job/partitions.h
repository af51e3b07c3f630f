/* The partitions of a publish: their ids, and the query for each. The caller owns every result,
 * which ends with NULL. */
#pragma once
#include "job/sql_text.h"

/* Opens and reads `source`, and returns the different values of its first column as text, in order.
 */
char **partitions_read(Source *source, GError **error);
/* `sql` for each of `ids`, or once if that is NULL, with the other placeholders from `variables`.
 */
char **partitions_write_queries(const SqlText *sql, GHashTable *variables, char **ids,
                                GError **error);
