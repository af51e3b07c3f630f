/* BigQuery's rules for ids. Each check gives ERROR_INVALID, naming the field and the rule. */
#pragma once
#include "base/error.h"

/* Borrowed. */
typedef struct {
    const char *project, *dataset, *table;
} TableName;

MUST_CHECK bool check_project_id(const char *id, GError **error);
MUST_CHECK bool check_dataset_id(const char *id, GError **error);
MUST_CHECK bool check_table_id(const char *id, GError **error);

/* These quote names for GoogleSQL. The caller owns the results. */
char *bigquery_quote_name(const char *name);
char *bigquery_quote_table(const TableName *name);
