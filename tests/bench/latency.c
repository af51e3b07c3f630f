/* Small runs and calls. */
#include "base/http.h"
#include "base/monitor.h"
#include "tests/bench/measure.h"

#include <math.h>
#include <signal.h>

enum { SMALL_TRIES = 15, CLIENTS = 16, LISTING_SECONDS = 3 };

typedef struct {
    double with_rows, without;
} SmallRuns;

static double time_cli_run(const Server *server, const char *id, int rows)
{
    double start = seconds_now();
    Outcome outcome = cli(server, WORDS("run", id));
    double took = seconds_now() - start;
    assert_contains(outcome.out, "done");
    g_autoptr(cJSON) report = cJSON_Parse(outcome.out);
    assert_count(report, "loaded_rows", rows);
    return took;
}

static SmallRuns time_small_runs(int table_rows)
{
    Database *database = sample_database(table_rows);
    Receiver *receiver = receiver_start(0);
    Server *server = server_start(database, receiver_settings(receiver));
    const char *id = create_export(server, "");
    run_export(server, id, "done");
    receiver_count_rows(receiver, true);
    SmallRuns best = {INFINITY, INFINITY};
    for (int i = 0; i < SMALL_TRIES; i++) {
        best.without = fmin(best.without, time_cli_run(server, id, 0));
        add_events(database, 1000, "clock_timestamp()");
        best.with_rows = fmin(best.with_rows, time_cli_run(server, id, 1000));
        ck_assert_int_eq(receiver_arrivals(receiver).rows, 1000);
        sql(database,
            "DELETE FROM web_analytics_events WHERE received_at > now() - interval '10 minutes'");
    }
    return best;
}

TEST(small_runs)
{
    SmallRuns small = time_small_runs(10000), large = time_small_runs(10 * MILLION);
    print_at_most("1,000 new rows in a table of 10,000,000, through echo-cli",
                  large.with_rows * 1000, "ms", 50);
    print_at_most("  against a table of 10,000", large.with_rows / small.with_rows, "x", 2);
    print_at_most("No new rows in a table of 10,000,000, through echo-cli", large.without * 1000,
                  "ms", 50);
    print_at_most("  against a table of 10,000", large.without / small.without, "x", 2);
}

TEST(cron_call)
{
    enum { DUE = 500 };
    Database *database = migrated_database();
    add_sample_events(database, 100);
    Server *server = server_start(database, receiver_settings(receiver_start(0)));
    for (int i = 0; i < DUE; i++)
        create_export(server, text("'table_id':'events_%d'", i));
    call(server, 200, "POST", CRON, NULL);
    double best = INFINITY;
    for (int i = 0; i < TRIES; i++) {
        sql(database, "UPDATE warehouse_runs SET started_at = started_at - interval '2 hours'");
        double start = seconds_now();
        call(server, 200, "POST", CRON, NULL);
        best = fmin(best, seconds_now() - start);
    }
    ck_assert_int_eq(
        sql_number(database, "SELECT count(*) FROM warehouse_runs WHERE outcome = 'done'"),
        DUE * (TRIES + 1));
    print_at_most("A cron call with 500 due exports and nothing new", best, "s", 5);
}

typedef struct {
    const char *url;
    double end;
    GArray *took;
} Client;

static void *list_until_end(void *argument)
{
    Client *client = argument;
    g_auto(HttpReply) reply = {0};
    for (double start; (start = seconds_now()) < client->end;) {
        if (!http_send(&(HttpRequest){"GET", client->url, .bearer = READ_BEARER}, &reply, NULL,
                       NULL) ||
            reply.status != 200)
            return client;
        g_array_append_vals(client->took, &(double){seconds_now() - start}, 1);
    }
    return NULL;
}

static int compare_doubles(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

typedef struct {
    double rate, p99;
} Listing;

static Listing time_listing(const Server *server)
{
    Client clients[CLIENTS];
    pthread_t threads[CLIENTS];
    g_autoptr(GArray) took = g_array_new(false, false, sizeof(double));
    for (int i = 0; i < CLIENTS; i++) {
        clients[i] = (Client){text("%s" EXPORTS, server->url), seconds_now() + LISTING_SECONDS,
                              g_array_new(false, false, sizeof(double))};
        threads[i] = thread_start(list_until_end, &clients[i]);
    }
    for (int i = 0; i < CLIENTS; i++) {
        void *failed;
        pthread_join(threads[i], &failed);
        ck_assert_ptr_null(failed);
        g_array_append_vals(took, clients[i].took->data, clients[i].took->len);
        g_array_unref(clients[i].took);
    }
    g_array_sort(took, compare_doubles);
    return (Listing){(double)took->len / LISTING_SECONDS,
                     g_array_index(took, double, took->len * 99 / 100)};
}

static double best_rate_after_adding(Database *database, const Server *server, int reports_each)
{
    sql(database,
        "INSERT INTO warehouse_runs (export_id, started_at, through_time, finished_at, outcome)"
        " SELECT id, at, at, at, 'done' FROM warehouse_exports,"
        " (SELECT now() - n * interval '1 minute' FROM generate_series(1, %d) n) times (at)",
        reports_each);
    settle(database);
    double best = 0;
    for (int i = 0; i < TRIES; i++)
        best = fmax(best, time_listing(server).rate);
    return best;
}

TEST(listing)
{
    Database *database = sample_database(MILLION);
    Server *server = server_start(database, receiver_settings(receiver_start(0)));
    const char *ids[20];
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
        ids[i] = create_export(server, text("'table_id':'events_%zu'", i));
    double few = best_rate_after_adding(database, server, 1),
           many = best_rate_after_adding(database, server, 4999);
    print_at_least("Listing 20 exports that have 100,000 reports, 16 clients", many, "/s", 3000);
    print_at_least("  against 20 reports (within 5%, the noise of this figure)", many / few, "x",
                   0.95);
    for (size_t i = 0; i < 4; i++)
        start_export(server, ids[i]);
    Listing busy = time_listing(server);
    ck_assert_int_eq(
        sql_number(database, "SELECT count(*) FROM warehouse_runs WHERE outcome = 'running'"), 4);
    print_at_most("  99th percentile while four loads run", busy.p99 * 1000, "ms", 100);
}

TEST(start)
{
    Database *database = migrated_database();
    double best = INFINITY;
    Server *server = NULL;
    for (int i = 0; i < SMALL_TRIES; i++) {
        if (server != NULL)
            server_end(server, SIGTERM);
        double start = seconds_now();
        server = server_start(database, NULL);
        best = fmin(best, seconds_now() - start);
    }
    print_at_most("Start to first answer (looked for every 20 ms)", best * 1000, "ms", 100);
    call(server, 200, "GET", EXPORTS, NULL);
    print_at_most("Idle memory", megabytes(server, "VmRSS"), "MB", 20);
}
