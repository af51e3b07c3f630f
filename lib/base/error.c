#include "base/error.h"

#include <string.h>

enum { QUOTE_START = '\002', QUOTE_END = '\003', QUOTE_LIMIT = 2000 };

GQuark error_domain(void)
{
    return g_quark_from_static_string("echo-warehouse");
}

void error_format(GError **error, ErrorKind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(error_domain(), (int)kind, format, arguments));
    va_end(arguments);
}

char *error_quote(const char *text)
{
    size_t length = strnlen(text, QUOTE_LIMIT);
    g_autofree char *words = g_utf8_make_valid(text, (gssize)length);
    for (char *at = words; *at != '\0'; at++) {
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    }
    return g_strdup_printf("%c%s%s%c", QUOTE_START, g_strstrip(words),
                           text[length] == '\0' ? "" : "…", QUOTE_END);
}

static char *unmark(const char *message, bool keep_quotes)
{
    g_autoptr(GString) text = g_string_new(NULL);
    bool quoting = false;
    for (const char *at = message; *at != '\0'; at++) {
        if (*at == QUOTE_START || *at == QUOTE_END) {
            quoting = *at == QUOTE_START;
            g_string_append(text, quoting && !keep_quotes ? "[see the report]" : "");
        } else if (keep_quotes || !quoting) {
            g_string_append_c(text, *at);
        }
    }
    return g_utf8_make_valid(text->str, (gssize)text->len);
}

char *error_with_quotes(const char *message)
{
    return unmark(message, true);
}

char *error_without_quotes(const char *message)
{
    return unmark(message, false);
}
