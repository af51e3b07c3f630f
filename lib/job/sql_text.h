/* An operator's SQL, read just far enough to tell code from comments and quoted text. */
#pragma once
#include "base/template.h"
#include "source/changes.h"

typedef enum { SQL_SCRIPT, SQL_QUERY, SQL_BIGQUERY } SqlKind;

/* What a byte of the text is part of. */
typedef enum {
    IN_CODE,
    IN_STRING,          /* 'between single quotes', where a quote is doubled */
    IN_ESCAPING_STRING, /* the same, where a backslash escapes */
    IN_OTHER_QUOTES,
} Lexeme;

typedef struct {
    SqlKind kind;
    Template *template; /* with comments blanked out, and a query's closing semicolon too */
    unsigned char *lexemes;
} SqlText;

/* `text` is UTF-8 with plain line feeds. A refusal sets `*line`. */
SqlText *sql_text_parse(const char *text, SqlKind kind, int *line, GError **error);
void sql_text_free(SqlText *sql);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SqlText, sql_text_free)

/* These two take Postgres SQL without comments, and the caller owns the result. */

/* The same for all spacings of it: its words, signs and quoted texts, with a space after each. */
char *sql_respaced(const char *text);
/* It with every byte of a quoted text turned into a ", so that only its code can match. */
char *sql_outline(const char *text);

/* Counted from 1. */
int line_at(const char *text, size_t offset);
/* The LIMIT or FETCH FIRST that caps the rows after {{last_value_ts}}, or all rows where there is
 * none, if it is a plain number. */
Limit sql_text_limit(const SqlText *sql);
/* Writes a value that came from data in the placeholder's place, so that it can't become code.
 * Only a number or a date may stand outside single quotes. */
MUST_CHECK bool sql_text_append_value(const SqlText *sql, const Placeholder *placeholder,
                                      const char *value, GString *out, GError **error);
