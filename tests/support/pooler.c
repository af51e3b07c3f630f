#include "tests/support/pooler.h"

#include "tests/support/process.h"
#include "tests/support/suite.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void end_pooler(void *pid)
{
    kill(GPOINTER_TO_INT(pid), SIGTERM);
    waitpid(GPOINTER_TO_INT(pid), NULL, 0);
}

const char *pooler_start(Database *database)
{
    int port = free_port();
    const char *password = strchr(strstr(database->url, "//"), ':') + 1;
    const char *config = write_file(
        scratch_folder(), "pgbouncer.ini",
        text("[databases]\necho = host=127.0.0.1 port=%s dbname=%s user=postgres password=%.*s\n"
             "[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\n"
             "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n"
             "server_round_robin = 1\n%s",
             sql(database, "SHOW port"), database->name, (int)strcspn(password, "@"), password,
             port, geteuid() == 0 ? "user = nobody\n" : ""));
    GPid pid;
    ck_assert(g_spawn_async_with_pipes_and_fds(
        NULL, WORDS("pgbouncer", "-q", config), WORDS(text("PATH=%s:/usr/sbin", g_getenv("PATH"))),
        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_STDOUT_TO_DEV_NULL |
            G_SPAWN_STDERR_TO_DEV_NULL,
        NULL, NULL, -1, -1, -1, NULL, NULL, 0, &pid, NULL, NULL, NULL, NULL));
    until_test_ends(GINT_TO_POINTER(pid), end_pooler);
    const char *url = text("postgresql://echo@127.0.0.1:%d/echo", port);
    wait_until(PQping(url) == PQPING_OK, 30);
    return url;
}
