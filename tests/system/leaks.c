/* Many calls and runs leave no memory, descriptor or connection behind. ECHO_TEST_FULL=1 makes
 * them 100,000 and 1,000. LeakSanitizer sees the rest, when the server stops. */
#include "base/http.h"
#include "tests/support/footprint.h"
#include "tests/support/jobs.h"
#include "tests/support/scenes.h"

#include <stdio.h>
#include <unistd.h>

enum { CALLERS = 4, CALLS_A_ROUND = 500, RUNS_A_ROUND = 5, WARM_UP_ROUNDS = 2 };
enum { MAX_CONNECTIONS = 10, SPARE_DESCRIPTORS = 2, SPARE_KILOBYTES = 24 << 10 };

static int rounds = 4;

/* Before the test is registered, which is when Check fixes its time limit. */
__attribute__((constructor(101))) static void choose_size(void)
{
    if (g_strcmp0(g_getenv("ECHO_TEST_FULL"), "1") == 0) {
        rounds = 200;
        g_setenv("CK_TIMEOUT_MULTIPLIER", "15", false);
    }
}

/* In `path`, a closing = is followed by an export's id. */
static const struct {
    const char *bearer, *method, *path, *body;
    long status;
} MIX[] = {
    {NULL, "GET", "/healthz", "", 200},
    {NULL, "GET", "/warehouse", "", 200},
    {"wrong", "POST", RUNS, "{}", 401},
    {READ_BEARER, "GET", EXPORTS, "", 200},
    {READ_BEARER, "GET", RUNS "?limit=2&export_id=", "", 200},
    {READ_BEARER, "GET", "/api/warehouse/schema?export_id=", "", 200},
    {READ_BEARER, "GET", "/api/warehouse/rejected?export_id=", "", 200},
    {READ_BEARER, "GET", "/api/warehouse/jobs", "", 200},
    {READ_BEARER, "GET", "/metrics", "", 200},
    {READ_BEARER, "DELETE", EXPORTS "?id=", "", 403},
    {INTERNAL_BEARER, "POST", EXPORTS, "{\"source\":\"automation_audit\",\"project_id\":7}", 400},
    {INTERNAL_BEARER, "POST", EXPORTS, "{\"source\":[", 400},
    {INTERNAL_BEARER, "PATCH", EXPORTS "?export_id=", "{\"every_hours\":1000}", 200},
    {INTERNAL_BEARER, "POST", RUNS, "{\"export_id\":\"none\"}", 404},
    {INTERNAL_BEARER, "PUT", RUNS, "{}", 405},
    {INTERNAL_BEARER, "GET", "/nowhere", "", 404},
    {INTERNAL_BEARER, "GET", RUNS "?export_id=%ff", "", 400},
};

typedef struct {
    JobRig *jobs;
    const char *name; /* of the server's connections */
    const char *by_stado, *by_google;
    atomic_int calls, surprises;
} Workload;

static void *make_calls(void *context)
{
    Workload *work = context;
    for (int i = 0; i < CALLS_A_ROUND / CALLERS; i++) {
        size_t pick = (size_t)work->calls++ % G_N_ELEMENTS(MIX);
        g_autofree char *url =
            g_strconcat(work->jobs->rig->server->url, MIX[pick].path,
                        g_str_has_suffix(MIX[pick].path, "=") ? work->by_stado : "", NULL);
        Bytes body = bytes_of(MIX[pick].body);
        HttpRequest request = {
            MIX[pick].method, url,
            MIX[pick].bearer, .headers = WORDS(i % 25 == 0 ? "Connection: close" : NULL),
            .body = &body,    .body_parts = 1};
        g_auto(HttpReply) reply = {0};
        work->surprises +=
            !http_send(&request, &reply, NULL, NULL) || reply.status != MIX[pick].status;
    }
    return NULL;
}

static void make_runs(Workload *work)
{
    Rig *rig = work->jobs->rig;
    add_events(rig->database, 2, "now()");
    fake_inject(rig->fake, .call = INSERT, .times = 1, .status = 400, .body = "no");
    run_export(rig->server, work->by_stado, "failed");
    run_loading(rig->server, work->by_stado, 2);
    fake_inject(rig->fake, .call = "upload.start", .times = 1, .status = 403, .body = "no");
    run_export(rig->server, work->by_google, "failed");
    run_loading(rig->server, work->by_google, 2);
    job_done(work->jobs);
    fake_mend(rig->fake);
}

static void work_for(Workload *work, int count)
{
    for (int round = 0; round < count; round++) {
        pthread_t callers[CALLERS];
        for (int i = 0; i < CALLERS; i++)
            callers[i] = thread_start(make_calls, work);
        make_runs(work);
        for (int i = 0; i < CALLERS; i++)
            pthread_join(callers[i], NULL);
    }
    ck_assert_int_eq(work->surprises, 0);
}

static int connections(const Workload *work, const char *condition)
{
    return (int)sql_number(work->jobs->source,
                           "SELECT count(*) FROM pg_stat_activity WHERE application_name = '%s'"
                           " AND %s",
                           work->name, condition);
}

/* The pools fill as they are needed, so their connections are counted apart. */
static int other_descriptors(const Workload *work)
{
    return open_descriptors(work->jobs->rig->server) - connections(work, "true");
}

TEST(calls_and_runs_leave_nothing_behind)
{
    Workload work = {.name = text("leaks %d", getpid())};
    work.jobs = job_rig_start(
        VIA_BOTH, WORDS(text("PGAPPNAME=%s", work.name), "ECHO_MAX_RUNS=1", MEMORY_CAP(400)));
    Rig *rig = work.jobs->rig;
    work.by_stado = rig_export(rig, "");
    work.by_google = rig_export(rig, "'table_id':'loaded','via':'google'");
    sql(work.jobs->target, "CREATE TABLE mart.items (id int CONSTRAINT ak_items_4_uniq UNIQUE)");
    put_job(work.jobs, "- {do: export, file: input.sql, cols: id, pkcols: id, to: direct}",
            "SELECT 1");

    work_for(&work, WARM_UP_ROUNDS);
    call(rig->server, 200, "GET", EXPORTS, NULL);
    int descriptors = other_descriptors(&work);
    int64_t memory = resident_kilobytes(rig->server);
    work_for(&work, rounds);

    wait_until(other_descriptors(&work) <= descriptors + SPARE_DESCRIPTORS, 20);
    wait_until(connections(&work, "state <> 'idle'") == 0, 20);
    ck_assert_int_le(connections(&work, "true"), MAX_CONNECTIONS);
    ck_assert_str_eq(files_under(work.jobs->temporary), "");
    printf("%d calls and %d runs: %d to %d descriptors, %d to %d kB, %d connections\n",
           rounds * CALLS_A_ROUND, rounds * RUNS_A_ROUND, descriptors, other_descriptors(&work),
           (int)memory, (int)resident_kilobytes(rig->server), connections(&work, "true"));
    ck_assert_int_le(resident_kilobytes(rig->server), memory + SPARE_KILOBYTES);
    assert_delivered(rig, 2 * (WARM_UP_ROUNDS + rounds));
}
