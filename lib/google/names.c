#include "google/names.h"

#include <string.h>

enum { LONGEST_ID = 1024 };

static bool check(const char *field, const char *id, const char *pattern, const char *rule,
                  GError **error)
{
    return (strlen(id) <= LONGEST_ID && g_utf8_validate(id, -1, NULL) &&
            g_regex_match_simple(pattern, id, G_REGEX_DOLLAR_ENDONLY, 0)) ||
           error_set(error, ERROR_INVALID, "%s must be %s; got %.200s", field, rule, id);
}

bool check_project_id(const char *id, GError **error)
{
    return check(
        "project_id", id,
        "^([a-z0-9][a-z0-9.-]{0,252}:[a-z][a-z0-9-]{0,28}|[a-z][a-z0-9-]{4,28})[a-z0-9]$",
        "a Google Cloud project id: 6 to 30 lower-case letters, digits and dashes, "
        "starting with a letter and not ending with a dash, after \"domain:\" if it has one",
        error);
}

bool check_dataset_id(const char *id, GError **error)
{
    return check("dataset_id", id, "^[A-Za-z0-9_]+$",
                 "a BigQuery dataset's name: up to 1,024 letters, digits and underscores", error);
}

bool check_table_id(const char *id, GError **error)
{
    return check("table_id", id, "^[\\p{L}\\p{M}\\p{N}\\p{Pc}\\p{Pd}\\p{Zs}]+$",
                 "a BigQuery table's name: up to 1,024 bytes of letters, marks, digits, "
                 "underscores, dashes and spaces",
                 error);
}

char *bigquery_quote_name(const char *name)
{
    GString *quoted = g_string_new(name);
    g_string_replace(quoted, "\\", "\\\\", 0);
    g_string_replace(quoted, "`", "\\`", 0);
    return g_string_free(g_string_append_c(g_string_prepend_c(quoted, '`'), '`'), false);
}

char *bigquery_quote_table(const TableName *name)
{
    g_autofree char *path = g_strjoin(".", name->project, name->dataset, name->table, NULL);
    return bigquery_quote_name(path);
}
