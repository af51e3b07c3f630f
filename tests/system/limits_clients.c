/* Idle, slow and flooding clients, and the limits on a request. */
#include "tests/support/footprint.h"
#include "tests/support/scenes.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_CONNECTIONS = 512, MAX_CALLS = 256, MEBIBYTE = 1 << 20, PATIENCE_SECONDS = 60 };

#define HEADERS " HTTP/1.1\r\nHost: echo\r\n"
#define SIGNED HEADERS "Authorization: Bearer " INTERNAL_BEARER "\r\n"
#define HEALTH "GET /healthz" HEADERS "\r\n"
#define LIST "GET " EXPORTS SIGNED "\r\n"

/* The server gets the 1,024 descriptors that most systems give, and the test all it may have. */
static Rig *start(void)
{
    Rig *rig = rig_start(VIA_STADO, WORDS(MEMORY_CAP(600)));
    struct rlimit limit;
    ck_assert(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    ck_assert(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0);
    ck_assert(prlimit(rig->server->pid, RLIMIT_NOFILE, &(struct rlimit){1024, 1024}, NULL) == 0);
    return rig;
}

static bool say(int client, const char *words)
{
    return send(client, words, strlen(words), MSG_NOSIGNAL) == (ssize_t)strlen(words);
}

/* A new connection that has sent `words`. */
static int dial(const Server *server, const char *words)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)server->port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(client, (struct sockaddr *)&address, sizeof address) == 0)
        say(client, words);
    return client;
}

/* Of the answer that comes next; 0 if there is none. */
static long status_from(int client)
{
    char start[sizeof "HTTP/1.1 200"] = "";
    recv(client, start, sizeof start - 1, MSG_WAITALL);
    return strtol(start + strlen("HTTP/1.1"), NULL, 10);
}

static long ask(const Server *server, const char *request)
{
    int client = dial(server, request);
    long status = status_from(client);
    close(client);
    return status;
}

static bool is_hung_up(int client)
{
    return poll(&(struct pollfd){client, POLLRDHUP, 0}, 1, 0) > 0;
}

TEST(the_513th_connection_displaces_the_idlest_stranger)
{
    Server *server = start()->server;
    call(server, 200, "GET", EXPORTS, NULL); /* this connection stays, and is no stranger */
    int idlest = dial(server, ""), next = dial(server, "");
    for (int open = 3; open < MAX_CONNECTIONS - 1; open++)
        dial(server, "");
    ck_assert_int_eq(status_from(dial(server, HEALTH)), 200);
    ck_assert(!is_hung_up(idlest));
    ck_assert_int_eq(status_from(dial(server, HEALTH)), 200);
    ck_assert(is_hung_up(idlest) && !is_hung_up(next));
}

static const char *const LOITERING[] = {
    "",
    "GET /healthz" HEADERS "X-Slow: ",
    "POST " RUNS HEADERS "Content-Length: 1000000\r\n\r\n{",
    "POST " RUNS SIGNED "Content-Length: 1000000\r\n\r\n{",
    "GET /nowhere" SIGNED "\r\n",
    HEALTH HEALTH HEALTH, /* and it never reads the answers */
};

TEST_EACH(a_thousand_loiterers_starve_nobody, LOITERING)
{
    Server *server = start()->server;
    for (int i = 1; i <= 1000; i++) {
        dial(server, LOITERING[_i]);
        if (i % 250 == 0) {
            ck_assert_int_eq(ask(server, HEALTH), 200);
            ck_assert_int_eq(ask(server, LIST), 200);
        }
    }
}

static void *flood(void *server)
{
    static const char *const NOISE[] = {HEALTH, "GET " EXPORTS HEADERS "\r\n", LIST,
                                        "\x16\x03\r\n"};
    for (size_t i = 0; i < 250; i++)
        close(dial(server, NOISE[i % G_N_ELEMENTS(NOISE)]));
    return NULL;
}

TEST(a_flood_of_callers_that_hang_up_stops_neither_a_run_nor_the_health_check)
{
    Rig *rig = start();
    add_events(rig->database, 100, AN_HOUR_AGO);
    const char *id = rig_export(rig, "");
    pthread_t flooders[8];
    for (size_t i = 0; i < G_N_ELEMENTS(flooders); i++)
        flooders[i] = thread_start(flood, rig->server);
    for (int i = 0; i < 20; i++)
        ck_assert_int_eq(ask(rig->server, HEALTH), 200);
    run_loading(rig->server, id, 100);
    for (size_t i = 0; i < G_N_ELEMENTS(flooders); i++)
        pthread_join(flooders[i], NULL);
    wait_until(open_descriptors(rig->server) < 50, 60);
}

TEST(the_257th_call_is_refused_and_the_256_are_never_displaced)
{
    Rig *rig = start();
    const char *ids[MAX_CALLS];
    for (int i = 0; i < MAX_CALLS; i++)
        ids[i] = create_export(rig->server, text("'table_id':'t%d'", i));
    Database *holder = database_session(rig->database);
    sql(holder, "BEGIN; LOCK web_analytics_events");
    int callers[MAX_CALLS];
    for (int i = 0; i < MAX_CALLS; i++) {
        if (i == MAX_CALLS - 1)
            ck_assert_int_eq(ask(rig->server, LIST), 200);
        callers[i] = dial(rig->server, text("POST " RUNS "?export_id=%s" SIGNED "\r\n", ids[i]));
    }
    wait_until(sql_number(rig->database, "SELECT count(*) FROM warehouse_runs") == MAX_CALLS, 40);
    for (int i = 0; i < MAX_CONNECTIONS; i++)
        dial(rig->server, "");
    assert_contains(json_text(call(rig->server, 503, "GET", EXPORTS, NULL), "error"), "256 calls");
    ck_assert_int_eq(ask(rig->server, HEALTH), 200);
    sql(holder, "COMMIT");
    for (int i = 0; i < MAX_CALLS; i++)
        ck_assert_int_eq(status_from(callers[i]), 200);
}

static const char *spaces(size_t count)
{
    return until_test_ends(g_strnfill(count, ' '), g_free);
}

#define CHUNKED "GET " EXPORTS SIGNED "Transfer-Encoding: chunked\r\n\r\n"

static const char *sized_request(size_t size)
{
    return text("GET " EXPORTS SIGNED "Content-Length: %zu\r\n\r\n{}%s", size, spaces(size - 2));
}

static const char *chunked_request(size_t size)
{
    return text(CHUNKED "%zx\r\n{}%s\r\n0\r\n\r\n", size, spaces(size - 2));
}

TEST(a_request_is_bounded_however_it_is_sent)
{
    Server *server = start()->server;
    int silent = dial(server, "GET /health");
    ck_assert_int_eq(ask(server, sized_request(MEBIBYTE)), 200);
    ck_assert_int_eq(ask(server, sized_request(MEBIBYTE + 1)), 413);
    ck_assert_int_eq(ask(server, chunked_request(MEBIBYTE)), 200);
    ck_assert_int_eq(ask(server, chunked_request(MEBIBYTE + 1)), 413);
    ck_assert_int_eq(ask(server, "POST " RUNS SIGNED "Content-Length: 9000000000\r\n\r\n"), 413);
    ck_assert_int_eq(ask(server, text("GET /healthz" HEADERS "X: a%sb\r\n\r\n", spaces(15000))),
                     200);
    ck_assert_int_eq(ask(server, text("GET /healthz" HEADERS "X: a%sb\r\n\r\n", spaces(33000))),
                     431);
    ck_assert_int_eq(ask(server, text("GET /%033000d" HEADERS "\r\n", 0)), 414);

    int endless = dial(server, CHUNKED), mebibytes = 0;
    const char *chunk = text("%x\r\n%s\r\n", MEBIBYTE, spaces(MEBIBYTE));
    while (mebibytes < 200 && say(endless, chunk))
        mebibytes++;
    ck_assert_msg(mebibytes >= 64 && mebibytes < 200, "cut off after %d MiB", mebibytes);
    wait_until(is_hung_up(silent), 30 + 10);
}
