/* Jobs over the sample events. */
#include "tests/bench/measure.h"

#include <math.h>
#include <stdio.h>

#define COLUMNS                                                                                       \
    "id, site_id, event_name, anonymous_id, session_id, user_id, url, referrer, user_agent, country," \
    " duration_ms, revenue, properties, occurred_at, received_at"
#define ALL_EVENTS "SELECT * FROM web_analytics_events"

typedef struct {
    Server *server;
    const char *files, *id;
} Bench;

static Bench schedule(const Database *source, const Database *target, const char *yaml,
                      const char *query)
{
    const char *folder = scratch_folder(), *files = scratch_folder();
    write_file(folder, "echo/public/events/job.yaml", yaml);
    write_file(folder, "echo/public/events/input.sql", query);
    Server *server = server_start(source, WORDS(text("ECHO_JOBS_DIR=%s", folder),
                                                text("ECHO_FILES_DIR=%s", files),
                                                text("ECHO_TARGET_URL=%s", target->url)));
    const cJSON *export = call(server, 201, "POST", EXPORTS,
                               "{'job':'echo.public.events','every_hours':1,'created_by':'bench'}");
    return (Bench){server, files, json_text(export, "id")};
}

static double time_run(const Bench *bench)
{
    double start = seconds_now();
    assert_count(run_export(bench->server, bench->id, "done"), "loaded_rows", MILLION);
    return seconds_now() - start;
}

static double best_run(const Bench *bench)
{
    double best = INFINITY;
    for (int i = 0; i < TRIES; i++)
        best = fmin(best, time_run(bench));
    return best;
}

static void print_memory(const Bench *bench)
{
    print_at_most("  peak memory", megabytes(bench->server, "VmHWM"), "MB", 64);
}

TEST(direct)
{
    static const char FINGERPRINT[] = "SELECT count(*), sum(hashtext(e::text)) FROM %s e";
    Database *source = sample_database(MILLION), *target = migrated_database();
    sql(target,
        "CREATE TABLE events (LIKE web_analytics_events, CONSTRAINT ak_events_4_uniq UNIQUE (id))"
        " WITH (autovacuum_enabled = false)");
    Bench bench = schedule(
        source, target,
        "- do: export\n  file: input.sql\n  to: direct\n  pkcols: [id]\n  cols: [" COLUMNS "]\n",
        ALL_EVENTS);
    const char *pipe =
        text("psql -X $URL -c 'COPY web_analytics_events TO STDOUT (FORMAT binary)' |"
             " psql -X %s -c 'COPY events FROM STDIN (FORMAT binary)'",
             target->url);
    double piped = INFINITY, first = INFINITY;
    for (int i = 0; i < TRIES; i++) {
        sql(target, "TRUNCATE events; CHECKPOINT");
        piped = fmin(piped, time_command_once(source, pipe));
        sql(target, "TRUNCATE events; CHECKPOINT");
        first = fmin(first, time_run(&bench));
    }
    settle(target);
    double again = best_run(&bench);
    ck_assert_str_eq(sql(target, FINGERPRINT, "events"),
                     sql(source, FINGERPRINT, "web_analytics_events"));
    print_figure("COPY | COPY into a keyed table", piped, "s");
    print_at_most("to: direct, into an empty table", first / piped, "x pipe", 1.2);
    print_at_most("to: direct, again with nothing changed", again / piped, "x pipe", 1.5);
    print_memory(&bench);
}

TEST(file)
{
    Database *source = sample_database(MILLION);
    const char *path = text("%s/events.dat", scratch_folder());
    double copy = time_command(
        source,
        text("rm -f %s; psql -X $URL -c 'COPY web_analytics_events TO STDOUT' >%s", path, path));
    remove(path);
    Bench bench = schedule(source, source, "- do: export\n  file: input.sql\n", ALL_EVENTS);
    print_at_most("to: file, against a text COPY into a file", best_run(&bench) / copy, "x", 1.1);
    print_memory(&bench);
}

static const int FILE_COUNTS[] = {4, 5000};

/* Rows for one file must come together, so the query follows the index on received_at. */
TEST_EACH(publish, FILE_COUNTS)
{
    Database *source = sample_database(MILLION);
    int files = FILE_COUNTS[_i];
    const char *range = sql(
        source,
        "SELECT date_part('epoch', min(received_at)) || ', ' || date_part('epoch', max(received_at)) + 1 FROM web_analytics_events");
    const char *query =
        text("SELECT *, width_bucket(date_part('epoch', received_at), %s, %d) AS part"
             " FROM web_analytics_events ORDER BY received_at",
             range, files);
    Bench bench = schedule(
        source, source,
        "- do: publish\n  file: input.sql\n  output_path: '{{ .part }}.json'\n  format: lines\n",
        query);
    double of_query = time_command(
        source, text("psql -X $URL -c \"COPY (%s) TO STDOUT (FORMAT binary)\" >/dev/null", query));
    double of_table = time_bare_copy(source), took = best_run(&bench);
    Outcome counts = run_program(
        WORDS("sh", "-c", text("cd %s && ls | wc -l && cat * | wc -l && rm *", bench.files)), NULL);
    ck_assert_str_eq(counts.out, text("%d\n%d\n", files, MILLION));
    if (_i == 0)
        print_at_most("publish into 4 files, against a bare COPY of its query", took / of_query,
                      "x", 1.2);
    else
        print_figure("publish into 5,000 files, against a bare COPY of its query", took / of_query,
                     "x");
    print_figure("  against a bare COPY of the table", took / of_table, "x COPY");
    print_memory(&bench);
}
