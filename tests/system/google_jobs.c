/* Load jobs: their uploads, and what follows each kind of answer. */
#include "tests/support/load_jobs.h"

/* About 12 MB that gzip can't shrink much, so that an upload takes several chunks. */
static Rig *rig_with_bulk(const char **id)
{
    Rig *rig = google_rig(160, NULL, id);
    sql(rig->database, "UPDATE web_analytics_events SET url = (SELECT string_agg(encode(sha512("
                       "(id::text || i)::bytea), 'base64'), '') FROM generate_series(1, 1200) i)");
    return rig;
}

static void count_gzip(Exchange *exchange, void *count)
{
    *(atomic_int *)count += g_str_has_prefix(exchange->body->str, "\x1f\x8b");
}

TEST(an_ordinary_run_is_one_gzipped_job_and_an_empty_run_none)
{
    static atomic_int gzipped;
    const char *id;
    Rig *rig = google_rig(20000, NULL, &id);
    fake_hook(rig->fake, count_gzip, &gzipped);
    rig->fake->job_polls = 3;
    assert_no_warning(run_loading(rig->server, id, 20000));
    run_loading(rig->server, id, 0);
    add_events(rig->database, 7, "now()");
    run_loading(rig->server, id, 7);
    ck_assert_str_eq(load_jobs(rig), "20000,7");
    ck_assert_int_eq(gzipped, 2);
    ck_assert_uint_eq(fake_calls(rig->fake, "upload.start"), 2);
    assert_delivered(rig, 20007);
}

TEST(an_upload_goes_on_from_what_google_says_it_has)
{
    const char *id;
    Rig *rig = rig_with_bulk(&id);
    rig->fake->keeps_less = true;
    fake_inject(rig->fake, .call = "upload.chunk", .times = 1, .status = 503);
    fake_inject(rig->fake, .call = "upload.chunk", .times = 1, .serve = true, .hang_up = true);
    fake_inject(rig->fake, .call = "upload.last", .times = 1, .serve = true, .status = 500);
    run_loading(rig->server, id, 160);
    ck_assert_uint_ge(fake_calls(rig->fake, "upload.status"), 2);
    ck_assert_uint_eq(fake_calls(rig->fake, "upload.start"), 1);
    assert_delivered(rig, 160);
}

static void end_upload_at(Exchange *exchange, void *call)
{
    if (g_str_equal(exchange->call, call) && exchange->number == 1)
        fake_end_uploads(exchange->fake);
}

static char UPLOAD_STEPS[][16] = {"upload.chunk", "upload.last"};

TEST_EACH(a_dead_upload_starts_over, UPLOAD_STEPS)
{
    const char *id;
    Rig *rig = rig_with_bulk(&id);
    fake_hook(rig->fake, end_upload_at, UPLOAD_STEPS[_i]);
    run_loading(rig->server, id, 160);
    ck_assert_str_eq(load_jobs(rig), _i == 0 ? "160" : "0,160");
    assert_delivered(rig, 160);
}

static const Mishap PASSING[] = {
    {"tables.get", .status = 403, .reason = "rateLimitExceeded"},
    {"tables.get", .status = 400, .reason = "tableUnavailable"},
    {"upload.start", .status = 429, .reason = "rateLimitExceeded"},
    {"upload.start", .serve = true, .hang_up = true},
    {"upload.last", .hang_up = true},
    {"upload.last", .serve = true, .hang_up = true},
    {"upload.last", .serve = true, .status = 502, .body = "<html>Bad Gateway</html>"},
    {"upload.last", .serve = true, .status = 409, .reason = "duplicate"},
    {"upload.last", .serve = true, .status = 410, .reason = "gone"},
    {"upload.last", .serve = true, .status = 400, .reason = "jobBackendError"},
    {"jobs.get", .status = 404, .reason = "notFound"},
    {"jobs.get", .status = 500, .reason = "internalError"},
};

TEST_EACH(passing_trouble_ends_in_one_job_with_every_row, PASSING)
{
    const char *id;
    Rig *rig = google_rig(20, NULL, &id);
    Mishap once = PASSING[_i];
    once.times = 1;
    fake_add_mishap(rig->fake, &once);
    assert_count(run_loading(rig->server, id, 20), "resumed_rows", 0);
    ck_assert_str_eq(load_jobs(rig), "20");
    assert_delivered(rig, 20);
}

TEST(a_lasting_refusal_is_quoted_with_what_to_do_and_not_retried)
{
    static const char *const CASES[][2] = {{"quotaExceeded", "Quotas refill"},
                                           {"billingNotEnabled", "Enable billing"},
                                           {"blocked", "support"},
                                           {"invalid", "(invalid)"}};
    const char *id;
    Rig *rig = google_rig(20, NULL, &id);
    for (unsigned i = 0; i < G_N_ELEMENTS(CASES); i++) {
        fake_inject(rig->fake, .call = "upload.start", .times = 1, .status = 403,
                    .reason = CASES[i][0]);
        assert_error(run_failing(rig->server, id, CASES[i][1]), "The stand-in was told to fail");
        ck_assert_uint_eq(fake_calls(rig->fake, "upload.start"), i + 1);
    }
    rig->fake->missing_roles = ROLE_JOB_USER;
    assert_error(run_failing(rig->server, id, "roles/bigquery.jobUser"), "bigquery.jobs.create");
    rig->fake->missing_roles = ROLE_DATA_EDITOR;
    run_failing(rig->server, id, "roles/bigquery.dataEditor");
    rig->fake->missing_roles = 0;
    run_loading(rig->server, id, 20);
    ck_assert_str_eq(load_jobs(rig), "20");
}

TEST(a_failed_job_is_tried_under_a_new_id_only_if_its_cause_passes)
{
    static const struct {
        const char *reason;
        bool passes;
    } CASES[] = {{"backendError", true},   {"rateLimitExceeded", true}, {"jobInternalError", true},
                 {"quotaExceeded", false}, {"invalid", false},          {"accessDenied", false}};
    Rig *rig = rig_start(VIA_GOOGLE, NULL);
    const char *id = rig_export(rig, ""), *expected = "";
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        add_events(rig->database, 5, "now()");
        rig->fake->job_failure = CASES[i].reason;
        rig->fake->failing_jobs = 1;
        if (!CASES[i].passes)
            assert_count(run_failing(rig->server, id, "told to fail this job"), "loaded_rows", 0);
        run_loading(rig->server, id, 5);
        expected = text("%s,%s,5", expected, CASES[i].reason);
    }
    ck_assert_str_eq(load_jobs(rig), expected + 1);
    assert_delivered(rig, 5 * G_N_ELEMENTS(CASES));
}

TEST(jobs_that_keep_failing_end_the_run_before_they_use_the_quota_up)
{
    const char *id;
    Rig *rig = google_rig(20, NULL, &id);
    rig->fake->failing_jobs = 1000;
    run_failing(rig->server, id, "backendError");
    ck_assert_uint_le(fake_calls(rig->fake, "upload.start"), 10);
}

static const char *const TIMES[] = {AN_HOUR_AGO, "now() - interval '1 hour'", "now()"};

TEST_EACH(a_load_of_several_jobs_resumes_after_those_that_succeeded, TIMES)
{
    Rig *rig = rig_start(VIA_GOOGLE, WORDS("ECHO_LOAD_JOB_ROWS=1000"));
    add_events(rig->database, 4500, TIMES[_i]);
    const char *id = rig_export(rig, "");
    fake_inject(rig->fake, .call = "upload.last", .skip = 2, .times = 1, .status = 403,
                .reason = "quotaExceeded");
    assert_count(run_failing(rig->server, id, "quotaExceeded"), "loaded_rows", 2000);
    ck_assert_ptr_null(json_get(listed_export(rig->server, id), "exported_through"));
    assert_count(run_loading(rig->server, id, 4500), "resumed_rows", 2000);
    ck_assert_str_eq(load_jobs(rig), "1000,1000,0,1000,1000,500");
    assert_delivered(rig, 4500);
}

static const char *const NONSENSE[] = {"<html>Welcome</html>", "{}",
                                       "{\"status\":{\"state\":\"DONE\"}}"};

TEST_EACH(nonsense_about_a_job_is_taken_for_neither_success_nor_failure, NONSENSE)
{
    const char *id;
    Rig *rig = google_rig(20, NULL, &id);
    fake_inject(rig->fake, .call = "jobs.get", .status = 200, .body = NONSENSE[_i]);
    run_export(rig->server, id, "failed");
    run_export(rig->server, id, "failed");
    fake_mend(rig->fake);
    run_loading(rig->server, id, 20);
    ck_assert_str_eq(load_jobs(rig), "20");
}
