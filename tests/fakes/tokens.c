#include "tests/fakes/tokens.h"

#include <string.h>

static bool read_code(const char **at, int count, int base, GString *text, GError **error)
{
    int code = 0;
    for (int i = 0; i < count; i++, (*at)++) {
        int digit = g_ascii_xdigit_value(**at);
        if (digit < 0 || digit >= base || code > 0x10FFFF)
            return error_set(error, ERROR_INVALID, "Syntax error: Illegal escape sequence");
        code = code * base + digit;
    }
    g_string_append_unichar(text, (gunichar)code);
    return true;
}

static bool read_escape(const char **at, GString *text, GError **error)
{
    static const char LETTERS[] = "abfnrtv\\?\"'`", MEANINGS[] = "\a\b\f\n\r\t\v\\?\"'`";
    if (g_ascii_isdigit(**at))
        return read_code(at, 3, 8, text, error);
    char letter = *(*at)++;
    const char *known = memchr(LETTERS, letter, sizeof LETTERS - 1);
    if (known != NULL)
        return g_string_append_c(text, MEANINGS[known - LETTERS]) != NULL;
    if (letter == 'x' || letter == 'X')
        return read_code(at, 2, 16, text, error);
    if (letter == 'u' || letter == 'U')
        return read_code(at, letter == 'u' ? 4 : 8, 16, text, error);
    return error_set(error, ERROR_INVALID, "Syntax error: Illegal escape sequence");
}

static bool read_quoted(const char **at, GString *text, GError **error)
{
    char quote = *(*at)++;
    for (char next; (next = *(*at)++) != quote;) {
        if (next == '\0' || next == '\n' || next == '\r')
            return error_set(error, ERROR_INVALID, "Syntax error: Unclosed literal");
        if (next != '\\')
            g_string_append_c(text, next);
        else if (!read_escape(at, text, error))
            return false;
    }
    return **at != quote || error_set(error, ERROR_INVALID,
                                      "Syntax error: concatenated string literals must be "
                                      "separated by whitespace or comments");
}

static const char *skip_blanks(const char *at)
{
    for (;;) {
        const char *end = g_str_has_prefix(at, "/*") ? strstr(at + 2, "*/") : NULL;
        if (g_ascii_isspace(*at))
            at++;
        else if (*at == '#' || g_str_has_prefix(at, "--"))
            at += strcspn(at, "\n");
        else if (end != NULL)
            at = end + 2;
        else
            return at;
    }
}

static size_t bare_length(const char *at, SqlKind *kind)
{
    char *end = NULL;
    if (g_ascii_isdigit(*at)) {
        *kind = SQL_NUMBER;
        g_ascii_strtod(at, &end);
        return (size_t)(end - at);
    }
    size_t length = 0;
    while (g_ascii_isalnum(at[length]) || at[length] == '_')
        length++;
    *kind = length > 0 ? SQL_WORD : SQL_SIGN;
    if (length > 0)
        return length;
    return strspn(at, "<>=!|") >= 2 ? 2 : strspn(at, "<>=|()[],.*/+-&;") > 0;
}

static void clear_token(void *token)
{
    g_free(((SqlToken *)token)->text);
}

GArray *sql_tokens(const char *sql, GError **error)
{
    g_autoptr(GArray) tokens = g_array_new(true, true, sizeof(SqlToken));
    g_array_set_clear_func(tokens, clear_token);
    for (const char *at = sql, *start; *(start = skip_blanks(at)) != '\0';) {
        g_autoptr(GString) text = g_string_new(NULL);
        SqlToken token = {*start == '`' ? SQL_QUOTED_NAME : SQL_STRING, .joined = start == at};
        at = start;
        if (strchr("`'\"", *at) == NULL) {
            at += bare_length(at, &token.kind);
            g_string_append_len(text, start, at - start);
        } else if (!read_quoted(&at, text, error)) {
            return NULL;
        }
        if (at == start) {
            error_set(error, ERROR_INVALID, "Syntax error: Illegal input character at byte %td",
                      at - sql);
            return NULL;
        }
        token.text = g_strdup(text->str);
        g_array_append_val(tokens, token);
    }
    return g_steal_pointer(&tokens);
}

bool sql_token_in(const SqlToken *token, const char *list)
{
    if (token->kind != SQL_WORD && token->kind != SQL_SIGN)
        return false;
    g_autofree char *upper = g_ascii_strup(token->text, -1);
    g_autofree char *word = g_strconcat(" ", upper, " ", NULL);
    g_autofree char *words = g_strconcat(" ", list, " ", NULL);
    return strstr(words, word) != NULL;
}
