#include "cli/command/terminal.h"

#include <stdio.h>

/* Those that reorder text count too: they can make a statement look like another. */
static bool is_control(gunichar letter)
{
    return g_unichar_iscntrl(letter) || (letter >= 0x202A && letter <= 0x202E) ||
           (letter >= 0x2066 && letter <= 0x2069);
}

static void print_line(FILE *out, const char *text, bool keep_breaks)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) safe = g_string_new(NULL);
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (is_control(letter) && !(keep_breaks && letter == '\n'))
            g_string_append_printf(safe, "\\u%04x", letter);
        else
            g_string_append_unichar(safe, letter);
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

/* As jq does it. cJSON's own layout has tabs, and runs the objects of an array together. */
static void lay_out(GString *text, const cJSON *value, int indent)
{
    if (value->child == NULL) {
        g_autofree char *plain = json_print(value);
        g_string_append(text, plain);
        return;
    }
    const char *brackets = cJSON_IsArray(value) ? "[]" : "{}";
    for (const cJSON *part = value->child; part != NULL; part = part->next) {
        g_string_append_printf(text, "%c\n%*s", part == value->child ? brackets[0] : ',',
                               indent + 2, "");
        if (cJSON_IsObject(value)) {
            lay_out(text, &(cJSON){.type = cJSON_String, .valuestring = part->string}, 0);
            g_string_append(text, ": ");
        }
        lay_out(text, part, indent + 2);
    }
    g_string_append_printf(text, "\n%*s%c", indent, "", brackets[1]);
}

void terminal_print_json(const cJSON *value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    lay_out(text, value, 0);
    print_line(stdout, text->str, true);
    fflush(stdout); /* so that it comes before whatever is said about it */
}
