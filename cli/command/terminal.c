#include "cli/command/terminal.h"

#include <stdio.h>

/* Those that reorder text count too: they can make a statement look like another. */
static bool is_control(gunichar letter)
{
    return g_unichar_iscntrl(letter) || (letter >= 0x202A && letter <= 0x202E) ||
           (letter >= 0x2066 && letter <= 0x2069);
}

/* With `laid_out`, line breaks stay, and tabs become spaces as JSON is usually spaced. */
static void print_line(FILE *out, const char *text, bool laid_out)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) safe = g_string_new(NULL);
    gunichar previous = 0;
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (laid_out && letter == '\t')
            g_string_append(safe, previous == ':' ? " " : "  ");
        else if (is_control(letter) && !(laid_out && letter == '\n'))
            g_string_append_printf(safe, "\\u%04x", letter);
        else
            g_string_append_unichar(safe, letter);
        previous = letter;
    }
    fprintf(out, "%s\n", safe->str);
}

void terminal_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_line(stderr, message, false);
}

void terminal_say_lines(const char *text)
{
    print_line(stderr, text, true);
}

void terminal_print_json(const cJSON *value)
{
    g_autofree char *text = cJSON_Print(value);
    print_line(stdout, text, true);
    fflush(stdout); /* so that it comes before whatever is said about it */
}
