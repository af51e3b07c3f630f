/* The words of BigQuery's SQL. */
#pragma once
#include "base/error.h"

typedef enum { SQL_END, SQL_WORD, SQL_QUOTED_NAME, SQL_STRING, SQL_NUMBER, SQL_SIGN } SqlKind;

typedef struct {
    SqlKind kind;
    char *text;  /* without quotes and escapes */
    bool joined; /* no space comes before it */
} SqlToken;

/* Of SqlToken, with a zeroed one after the last. NULL, with ERROR_INVALID, on a syntax error. */
GArray *sql_tokens(const char *sql, GError **error);
/* Whether it is one of the words or signs in `list`, which spaces separate. Case is ignored. */
bool sql_token_in(const SqlToken *token, const char *list);
