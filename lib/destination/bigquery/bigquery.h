/* A BigQuery table, as both of the sinks that reach one need it. Everything is borrowed. */
#pragma once
#include "google/names.h"

typedef struct {
    TableName name;
    const char *label;       /* the source's or job's name, which starts each insert id */
    bool versioned;          /* one id may come again with a later time, as another row */
    bool manage_table;       /* create the table and add columns to it */
    const char *time_column; /* what a new table is partitioned on */
} Destination;
