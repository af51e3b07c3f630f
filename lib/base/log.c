#include "base/log.h"

#include "base/error.h"
#include "base/instant.h"

#include <stdio.h>

void log_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *line = error_without_quotes(message);
    for (char *at = line; *at != '\0'; at++) {
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    }
    fprintf(stderr, "%s %s\n", instant_text(instant_now()).text, line);
}
