/* Which way an export goes, and how the server signs in to Google. */
#include "tests/support/load_jobs.h"

#include <signal.h>

static const char *via_of(const Rig *rig, const char *id)
{
    return member(listed_export(rig->server, id), "via");
}

static void restart(Rig *rig, Via via)
{
    ck_assert_int_eq(server_end(rig->server, SIGTERM), 0);
    rig_serve(rig, via, NULL);
}

TEST(stado_is_the_default_where_it_is_configured_and_via_chooses)
{
    Rig *rig = rig_start(VIA_BOTH, NULL);
    add_sample_events(rig->database, 20);
    run_loading(rig->server, rig_export(rig, ""), 20);
    ck_assert_uint_eq(fake_calls(rig->fake, "upload.start"), 0);

    Outcome created =
        cli(rig->server, WORDS("create", "--source=web_analytics_events", "--project=acme-data",
                               "--dataset=echo", "--table=direct", "--every-hours=1", "--by=ops",
                               "--via=google", "--manage-table"));
    ck_assert_msg(created.status == 0, "%s", created.err);
    g_autoptr(cJSON) export = cJSON_Parse(created.out);
    run_loading(rig->server, json_text(export, "id"), 20);
    ck_assert_uint_eq(fake_calls(rig->fake, INSERT), 1);
    assert_same_rows(rig, "web_analytics_events", "acme-data.echo.direct", 20);
}

TEST(the_first_row_fixes_the_way_and_no_new_setting_moves_it)
{
    Rig *rig = rig_start(VIA_GOOGLE, NULL);
    const char *id = rig_export(rig, "");
    run_loading(rig->server, id, 0);
    ck_assert_str_eq(via_of(rig, id), "null");
    add_events(rig->database, 5, "now()");
    run_loading(rig->server, id, 5);
    ck_assert_str_eq(via_of(rig, id), "\"google\"");

    add_events(rig->database, 3, "now()");
    restart(rig, VIA_STADO);
    run_failing(rig->server, id, "GOOGLE_APPLICATION_CREDENTIALS");
    restart(rig, VIA_BOTH);
    run_loading(rig->server, id, 3);
    ck_assert_uint_eq(fake_calls(rig->fake, INSERT), 0);
    assert_delivered(rig, 8);
}

TEST(an_export_that_went_through_stado_stays_with_it)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_events(rig->database, 5, "now()");
    const char *id = rig_export(rig, "");
    run_loading(rig->server, id, 5);
    restart(rig, VIA_GOOGLE);
    run_failing(rig->server, id, "STADO_INTEGRATION_API_URL");
    ck_assert_str_eq(via_of(rig, id), "\"stado\"");
}

TEST(with_neither_way_the_run_names_both_and_asks_no_metadata_server)
{
    Rig *rig = rig_start(0, NULL);
    assert_error(run_failing(rig->server, rig_export(rig, ""), "STADO_INTEGRATION_API_URL"),
                 "GOOGLE_APPLICATION_CREDENTIALS");
    ck_assert_uint_eq(fake_calls(rig->fake, "metadata.token"), 0);
}

static void note_quota_project(Exchange *exchange, void *billed)
{
    if (g_strcmp0(exchange_header(exchange, "x-goog-user-project"), "acme-quota") == 0)
        *(atomic_bool *)billed = true;
}

static const char *const SIGN_INS[] = {"service_account", "authorized_user", NULL};

TEST_EACH(each_kind_of_credentials_signs_in_once_for_many_runs, SIGN_INS)
{
    static atomic_bool billed;
    Rig *rig = rig_on(database_new());
    const char *metadata = text("GCE_METADATA_HOST=%s", rig->fake->url + strlen("http://"));
    const char *file = SIGN_INS[_i] != NULL ? rig_credentials(rig, SIGN_INS[_i]) : NULL;
    rig_serve(rig, 0, WORDS(metadata, file));
    fake_hook(rig->fake, note_quota_project, &billed);
    const char *id = rig_export(rig, "");
    for (int run = 0; run < 2; run++) {
        add_events(rig->database, 5, "now()");
        run_loading(rig->server, id, 5);
    }
    assert_delivered(rig, 10);
    ck_assert_uint_eq(fake_calls(rig->fake, "token"), file != NULL);
    ck_assert_uint_eq(fake_calls(rig->fake, "metadata.token"), file == NULL);
    ck_assert(billed == (g_strcmp0(SIGN_INS[_i], "authorized_user") == 0));
    assert_lacks(server_log(rig->server), "ya29.");
}

static void slow_jobs_down(Exchange *exchange, void *context G_GNUC_UNUSED)
{
    if (g_str_equal(exchange->call, "upload.last")) {
        exchange_serve(exchange);
        g_usleep(SECOND);
    }
}

TEST(a_token_is_renewed_in_the_middle_of_a_run)
{
    const char *id;
    Rig *rig = google_rig(50, WORDS("ECHO_LOAD_JOB_ROWS=10"), &id);
    rig->fake->token_seconds = 4;
    fake_hook(rig->fake, slow_jobs_down, NULL);
    run_loading(rig->server, id, 50);
    ck_assert_uint_ge(fake_calls(rig->fake, "token"), 2);
    assert_delivered(rig, 50);
}

static void revoke_before(Exchange *exchange, void *call)
{
    if (g_str_equal(exchange->call, call) && exchange->number == 1)
        fake_revoke_tokens(exchange->fake);
}

static char REVOKED_BEFORE[][16] = {"tables.get", "upload.start", "upload.last", "jobs.get"};

TEST_EACH(a_token_that_is_refused_is_replaced, REVOKED_BEFORE)
{
    const char *id;
    Rig *rig = google_rig(20, NULL, &id);
    fake_hook(rig->fake, revoke_before, REVOKED_BEFORE[_i]);
    run_loading(rig->server, id, 20);
    ck_assert_uint_eq(fake_calls(rig->fake, "token"), 2);
    ck_assert_str_eq(load_jobs(rig), "20");
}

TEST(a_passing_failure_to_sign_in_is_tried_again)
{
    const char *id;
    Rig *rig = google_rig(20, NULL, &id);
    fake_inject(rig->fake, .call = "token", .times = 1, .hang_up = true);
    fake_inject(rig->fake, .call = "token", .times = 1, .status = 400,
                .body = "{\"error\":\"temporarily_unavailable\"}");
    run_loading(rig->server, id, 20);
}

TEST(bad_credentials_fail_the_run_with_their_cause_until_they_are_mended)
{
    static const struct {
        const char *type, *key, *value, *error;
    } CASES[] = {
        {"service_account", "client_email", "other@example.com", "invalid_grant"},
        {"service_account", "private_key", "no key", "private_key"},
        {"service_account", "type", "external_account", "external_account"},
        {"authorized_user", "refresh_token", "revoked-secret", "expired or revoked"},
        {"authorized_user", "client_secret", "revoked-secret", "invalid_client"},
    };
    Rig *rig = rig_on(database_new());
    g_autofree char *sound = fake_credentials(rig->fake, "service_account");
    const char *folder = scratch_folder(), *path = write_file(folder, "key.json", sound);
    rig_serve(rig, 0, WORDS(text("GOOGLE_APPLICATION_CREDENTIALS=%s", path)));
    add_events(rig->database, 5, "now()");
    const char *id = rig_export(rig, "");
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *original = fake_credentials(rig->fake, CASES[i].type);
        g_autoptr(cJSON) file = cJSON_Parse(original);
        json_set(file, CASES[i].key, cJSON_CreateString(CASES[i].value));
        write_file(folder, "key.json", printed(file));
        assert_lacks(printed(run_failing(rig->server, id, CASES[i].error)), "revoked-secret");
    }
    g_autofree char *another = fake_credentials(rig_on(NULL)->fake, "service_account");
    g_autoptr(cJSON) forged = cJSON_Parse(another);
    json_set(forged, "token_uri", cJSON_CreateString(text("%s/token", rig->fake->url)));
    write_file(folder, "key.json", printed(forged));
    run_failing(rig->server, id, "Invalid JWT Signature");

    write_file(folder, "key.json", text("\xEF\xBB\xBF%s\r\n", sound));
    run_loading(rig->server, id, 5);
    assert_lacks(server_log(rig->server), "PRIVATE KEY");
}
