#include "base/http.h"
#include "cli/command/arguments.h"
#include "cli/command/help.h"
#include "cli/command/holds.h"
#include "cli/command/meter.h"
#include "cli/command/terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

enum { EXIT_BAD_NEWS = 3 };

static int fail(int status, const GError *error)
{
    terminal_say("%s", error->message);
    return status;
}

static cJSON *ask(const Client *client, const Verb *verb, const cJSON *fields, GError **error)
{
    http_setup();
    if (json_flag(fields, "all"))
        return holds_accept_all(client, error);
    g_autoptr(Meter) meter =
        verb->starts_run ? meter_start(client, json_text(fields, "export_id")) : NULL;
    return client_call(client, verb->method, verb->path, fields, NULL, error);
}

static int perform(const Verb *verb, char *const *words)
{
    g_autoptr(GError) error = NULL;
    g_auto(Client) client = {0};
    g_autoptr(cJSON) fields = arguments_read(verb, words, &error);
    if (fields == NULL ||
        !client_from_environment(&client, "ECHO_INTERNAL_BEARER", "ECHO_READ_BEARER", &error))
        return fail(EXIT_USAGE, error);
    g_autoptr(cJSON) answer = ask(&client, verb, fields, &error);
    if (answer == NULL)
        return fail(EXIT_FAILURE, error);

    signal(SIGPIPE, SIG_DFL); /* `| head` then ends it quietly, as it does any filter */
    terminal_print_json(answer);
    if (ferror(stdout)) {
        terminal_say("cannot write the answer: %s", g_strerror(errno));
        return EXIT_FAILURE;
    }
    return verb->judge == NULL || verb->judge(answer) ? EXIT_SUCCESS : EXIT_BAD_NEWS;
}

int main(int argc, char **argv)
{
    const char *const *words = (const char *const *)argv;
    const char *command = argc > 1 ? argv[1] : "nothing", *word = argc > 2 ? argv[2] : "nothing";
    const Verb *verb = verb_named(word);
    if (g_strv_contains(words, "--help") || g_strv_contains(words, "-h")) {
        help_print(verb);
        return EXIT_SUCCESS;
    }
    if (g_str_equal(command, "--version")) {
        puts("echo-cli " ECHO_VERSION);
        return EXIT_SUCCESS;
    }
    if (!g_str_equal(command, "export"))
        terminal_say("echo-cli takes export, --help or --version; got %s", command);
    else if (verb == NULL)
        help_refuse_verb(word);
    else
        return perform(verb, argv + 3);
    return EXIT_USAGE;
}
