#include "tests/support/process.h"

#include "tests/support/suite.h"

#include <arpa/inet.h>
#include <sys/wait.h>
#include <unistd.h>

const char *built(const char *program)
{
    ck_assert_msg(g_getenv("ECHO_TEST_BUILD") != NULL, "run the tests through make test");
    return text("%s/%s", g_getenv("ECHO_TEST_BUILD"), program);
}

static char **apply(char **environment, const char *const *settings)
{
    for (; settings != NULL && *settings != NULL; settings++) {
        g_auto(GStrv) parts = g_strsplit(*settings, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], true);
    }
    return environment;
}

char **test_environment(const char *const *settings)
{
    /* GLib's own allocator would hide faults from the sanitizers. */
    char **environment = apply(
        NULL,
        WORDS(text("PATH=%s", g_getenv("PATH")), "G_SLICE=always-malloc", "G_DEBUG=fatal-warnings",
              "ASAN_OPTIONS=exitcode=99", "UBSAN_OPTIONS=exitcode=99:print_stacktrace=1",
              "TSAN_OPTIONS=exitcode=99:halt_on_error=1:suppressions=tests/support/tsan.supp",
              "ECHO_BIGQUERY_URL=http://127.0.0.1:1", "ECHO_STORAGE_URL=http://127.0.0.1:1"));
    return until_test_ends(apply(environment, settings), (GDestroyNotify)g_strfreev);
}

int exit_status(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

Outcome run_program(const char *const *arguments, const char *const *settings)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (const char *const *word = arguments; *word != NULL; word++)
        g_strv_builder_add(builder, *word);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_autoptr(GError) error = NULL;
    char *out = NULL, *err = NULL;
    int status = 0;
    ck_assert_msg(g_spawn_sync(NULL, words, test_environment(settings), G_SPAWN_SEARCH_PATH, NULL,
                               NULL, &out, &err, &status, &error),
                  "%s", error->message);
    return (Outcome){exit_status(status), until_test_ends(out, g_free),
                     until_test_ends(err, g_free)};
}

int free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert(bind(probe, (struct sockaddr *)&address, size) == 0 &&
              getsockname(probe, (struct sockaddr *)&address, &size) == 0);
    close(probe);
    return ntohs(address.sin_port);
}
