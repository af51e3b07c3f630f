/* What verify asks of a BigQuery table, in queries that read only its key and time columns. A table
 * that is missing counts as empty. Their cost is added to the task's bytes_billed. */
#pragma once
#include "destination/bigquery/table.h"

extern const Comparer BIGQUERY_COMPARER;
