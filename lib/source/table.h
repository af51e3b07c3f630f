/* One of Echo's tables, as the catalog has it now and as an export selects from it. */
#pragma once
#include "source/reading.h"
#include "source/shape.h"
#include "source/source.h"
#include "store/exports.h"

typedef struct {
    const char *name, *time_column;
} EchoSource;

/* In the order that the API lists them, ended by an entry without a name. */
extern const EchoSource ECHO_SOURCES[];
/* Whatever the case of `name`; NULL if there is none. */
const EchoSource *echo_source(const char *name);

typedef struct {
    Source base; /* reads slices and identifies rows; `next` and `free` are left to fill in */
    Pool *pool;
    const char *name, *time_name; /* both safe in SQL as they are */
    char **all_columns;           /* selected or not */
    char *select;                 /* SELECT … FROM …, to which a WHERE may be added */
    Shape *shape;
    size_t id_index, time_index;
    _Atomic size_t rows_read, bytes_read;
} Table;

/* reading_begin() for these tables. With `by_index`, the planner uses any index that can serve. */
MUST_CHECK bool table_begin(Pool *pool, bool by_index, Stop *stop, PooledConnection *connection,
                            GError **error);
/* Fills in `table`, which starts as {0}, from the export's source and selection. ERROR_INVALID if
 * the selection names a column that is not there. */
MUST_CHECK bool table_inspect(Table *table, PooledConnection *connection, const Export *export,
                              GError **error);
/* The two calls above, for a caller that has nothing else to ask. */
MUST_CHECK bool table_open(Table *table, Pool *pool, const Export *export, Stop *stop,
                           GError **error);
void table_clear(Table *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Table, table_clear)

const Column *table_time(const Table *table);
/* The condition after < time <= through, without a lower bound for INSTANT_MIN. The caller owns it.
 */
char *table_range(const Table *table, Instant after, Instant through);
/* The slice of that range. */
Slice *table_slice(const Table *table, Instant after, Instant through);
