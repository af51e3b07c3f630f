#include "base/http.h"
#include "cli/mcp/protocol.h"
#include "cli/mcp/tools.h"

static void print_help(void)
{
    puts("Usage: echo-mcp [--help | --version]\n\n"
         "Lets an agent read the exports and reports of an Echo Warehouse server.\n"
         "It speaks the Model Context Protocol on standard input and output, and can't create or\n"
         "run anything.\n\n"
         "Tools:");
    tools_print_help(stdout);
    puts("\nSettings, from the environment:\n"
         "  ECHO_WEB_BASE_URL\n      The server's address. Required.\n"
         "  ECHO_READ_BEARER\n      The bearer that may only read.\n"
         "  ECHO_INTERNAL_BEARER\n      Used where that is unset.");
}

/* False at the end of the input. Of a line that is too long, it keeps just enough to show that. */
static bool read_line(GString *line)
{
    int byte;
    g_string_truncate(line, 0);
    while ((byte = getchar_unlocked()) != EOF && byte != '\n') {
        if (line->len <= MCP_LARGEST_MESSAGE)
            g_string_append_c(line, (char)byte);
    }
    return byte != EOF || line->len > 0;
}

static int serve(void)
{
    g_auto(Client) client = {0};
    g_autoptr(GError) error = NULL;
    if (!client_from_environment(&client, "ECHO_READ_BEARER", "ECHO_INTERNAL_BEARER", &error)) {
        fprintf(stderr, "%s\n", error->message);
        return EXIT_USAGE;
    }
    http_setup();
    g_autoptr(GString) line = g_string_new(NULL);
    while (read_line(line)) {
        g_autofree char *reply = mcp_reply(&client, (Bytes){line->str, line->len});
        if (reply != NULL && (puts(reply) == EOF || fflush(stdout) == EOF))
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc == 1)
        return serve();
    if (g_str_equal(argv[1], "--help") || g_str_equal(argv[1], "-h")) {
        print_help();
    } else if (g_str_equal(argv[1], "--version")) {
        puts("echo-mcp " ECHO_VERSION);
    } else {
        fputs("echo-mcp takes no arguments, or --help or --version\n", stderr);
        return EXIT_USAGE;
    }
    return EXIT_SUCCESS;
}
