/* What table.c and days.c share. */
#pragma once
#include "source/source.h"

typedef struct {
    Source base;
    const char *time_column;
    char *quoted_name, *quoted_time;
    Select select;
    Stamping stamping;

    /* Set when it is opened. */
    char *quoted_key;
    char *sql;        /* SELECT … FROM …, to which a WHERE may be added */
    TimeRange unread; /* the part of the run's rows that has no slice yet */
    bool indexed;     /* an index gives the rows by time, so the range is cheap to cut */
    Marks marks;      /* a copy of the checkpoint's, which must not change while rows move */
    Clock clock;
} Table;

/* The condition for a range, for the caller to free. A row at -infinity is in the first. */
char *table_range_condition(const Table *table, TimeRange range);
/* Begins a transaction in which the rows that meet `condition` can be read without waiting. */
MUST_CHECK bool table_begin(Table *table, const char *condition, Stop *stop,
                            PooledConnection *connection, GError **error);

extern const DayCounter TABLE_DAYS;
