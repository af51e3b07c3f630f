/* No secret reaches a log, a report, an alert, an audit row or an error, however things fail. */
#include "tests/support/jobs.h"
#include "tests/support/scenes.h"

/* Every secret of these tests holds this, as the bearers and Stado's token do. */
#define MARK "0123456789abcdef"
#define WEBHOOK "/hook/" MARK

static Monitor monitor = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
static char alerts[1 << 18];
static char minted[32]; /* the end of the latest access token or signed assertion */
static const char *parroted_call;
static atomic_uint parroted_status;

static char *all_that_was_sent(const Exchange *exchange)
{
    const char *authorization = exchange_header(exchange, "Authorization");
    bool signing_in = g_str_equal(exchange->call, "token");
    const char *secret = signing_in ? exchange->body->str : authorization;
    if (secret == NULL)
        return g_strdup(exchange->path);
    g_strlcpy(minted, secret + strlen(secret) - 16, sizeof minted);
    return g_strdup_printf(
        signing_in ? "{\"error\":\"invalid_request\",\"error_description\":\"%s\"}" : "got %s",
        secret);
}

/* Answers one kind of call, and the webhook, with the credentials that came with it. */
static void repeat_request(Exchange *exchange, void *context G_GNUC_UNUSED)
{
    HOLD(&monitor);
    bool alert = g_str_equal(exchange->path, WEBHOOK);
    if (alert)
        g_strlcat(alerts, exchange->body->str, sizeof alerts);
    if (alert || g_strcmp0(exchange->call, parroted_call) == 0) {
        g_autofree char *sent = all_that_was_sent(exchange);
        exchange_answer(exchange, alert ? 400 : parroted_status, sent);
    }
}

static const char *so_far(const char *buffer)
{
    HOLD(&monitor);
    return text("%s", buffer);
}

static const char *answer_to(const Server *server, const char *method, const char *path)
{
    return call_as(server, INTERNAL_BEARER, method, path, NULL).body;
}

/* Has the cron run the export, which must fail, and then looks everywhere. */
static void assert_fails_discreetly(Rig *rig, const char *id)
{
    Server *server = rig->server;
    const char *report = answer_to(server, "POST", CRON);
    assert_contains(report, "\"failed\"");
    wait_until(strstr(server_log(server), "refused an alert") != NULL, 40);
    assert_contains(so_far(alerts), "is failing");
    const char *const places[] = {
        report,
        answer_to(server, "POST", text("/api/warehouse/check?export_id=%s", id)),
        answer_to(server, "POST", text("/api/warehouse/verify?export_id=%s", id)),
        answer_to(server, "GET", EXPORTS),
        answer_to(server, "GET", "/metrics"),
        sql(rig->database, "TABLE automation_audit"),
        sql(rig->database, "TABLE warehouse_exports"),
        sql(rig->database, "TABLE warehouse_runs"),
        sql(rig->database, "TABLE warehouse_checkpoints"),
        so_far(alerts),
        server_log(server),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        assert_lacks(places[i], MARK);
        if (*so_far(minted) != '\0')
            assert_lacks(places[i], so_far(minted));
    }
    age_exports(rig->database, "1 hour");
}

/* Each setting may be NULL, if those after it are. */
static void serve(Rig *rig, const char *setting, const char *another)
{
    fake_hook(rig->fake, repeat_request, NULL);
    rig_serve(rig, VIA_BOTH,
              WORDS(text("ECHO_ALERT_URL=%s" WEBHOOK, rig->fake->url), "ECHO_HASH_KEY=" MARK,
                    "PGPASSWORD=" MARK, setting, another));
}

/* With secrets as Google spells them, which a form has to encode. */
static const char *user_credentials(Rig *rig)
{
    g_autofree char *usual = fake_credentials(rig->fake, "authorized_user");
    g_autoptr(cJSON) file = cJSON_Parse(usual);
    json_set(file, "client_secret", cJSON_CreateString("GOCSPX-" MARK));
    json_set(file, "refresh_token", cJSON_CreateString("1//" MARK));
    return text("GOOGLE_APPLICATION_CREDENTIALS=%s",
                write_file(scratch_folder(), "user.json", printed(file)));
}

static const struct {
    const char *call;
    bool as_user;
} PARROTS[] = {{INSERT, false},       {"token", false},        {"token", true},
               {"tables.get", false}, {"upload.start", false}, {"upload.last", false}};

TEST_EACH(a_service_that_repeats_its_request_gives_nothing_away, PARROTS)
{
    Rig *rig = rig_on(database_new());
    parroted_call = PARROTS[_i].call;
    serve(rig, PARROTS[_i].as_user ? user_credentials(rig) : NULL, NULL);
    add_events(rig->database, 1, AN_HOUR_AGO);
    const char *id =
        rig_export(rig, text("'hash':['url'],'via':'%s'", _i == 0 ? "stado" : "google"));
    static const unsigned STATUSES[] = {400, 401, 302, 200};
    for (size_t i = 0; i < G_N_ELEMENTS(STATUSES); i++) {
        parroted_status = STATUSES[i];
        assert_fails_discreetly(rig, id);
    }
    ck_assert_str_ne(so_far(minted), "");
}

TEST(a_broken_credentials_file_is_not_quoted)
{
    Rig *rig = rig_on(database_new());
    const char *folder = scratch_folder();
    serve(rig, text("GOOGLE_APPLICATION_CREDENTIALS=%s", write_file(folder, "key", "")), NULL);
    add_events(rig->database, 1, AN_HOUR_AGO);
    const char *id = rig_export(rig, "'via':'google'");
    const char *cut = text("{\"type\":\"service_account\",\"token_uri\":\"%s\","
                           "\"client_email\":\"a\",\"private_key\":\"" MARK,
                           rig->fake->url);
    const char *const files[] = {cut, text("%s\"}", cut), "-----BEGIN PRIVATE KEY-----\n" MARK};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        write_file(folder, "key", files[i]);
        assert_fails_discreetly(rig, id);
    }
}

TEST(a_jobs_database_that_refuses_gives_no_password_away)
{
    Rig *rig = rig_on(database_new());
    const char *folder = scratch_folder();
    write_file(folder, "shop/mart/items/job.yaml", "- {do: runsql, file: a.sql}");
    write_file(folder, "shop/mart/items/a.sql", "SELECT 1");
    serve(rig, text("ECHO_JOBS_DIR=%s", folder),
          text("ECHO_TARGET_URL=postgresql://u:" MARK "@127.0.0.1:%d/d", free_port()));
    assert_fails_discreetly(rig, schedule_job(&(JobRig){.rig = rig}, JOB));
}

TEST(a_bad_setting_is_named_without_its_value)
{
    Database *database = database_new();
    const char *closed = text("127.0.0.1:%d", free_port());
    g_autofree char *rest_of_key = g_strnfill(400, 'A');
    const char *const settings[] = {
        text("ECHO_DATABASE_URL=postgresql://u:" MARK "@%s/d", closed),
        text("ECHO_DATABASE_URL=postgresql://u:%%zz" MARK "@%s/d", closed),
        text("ECHO_TARGET_URL=postgres:u:" MARK "@%s/d", closed),
        text("ECHO_DATABASE_URL=postgresql://u:" MARK "@%s/d?sslmode=maybe", closed),
        text("ECHO_TARGET_URL=jdbc:postgresql://%s/d?password=" MARK, closed),
        text("ECHO_ROUTE_SHOP_URL=mysql://u:" MARK "@%s/d", closed),
        text("ECHO_ALERT_URL=%s" WEBHOOK, closed),
        text("STADO_INTEGRATION_API_URL=ftp://u:" MARK "@%s", closed),
        "ECHO_READ_BEARER=" MARK "\n" MARK,
        "GOOGLE_APPLICATION_CREDENTIALS={\"private_key\":\"" MARK "\"}",
        text("GOOGLE_APPLICATION_CREDENTIALS=" MARK "%s", rest_of_key), /* the file in base64 */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        Outcome start =
            run_program(WORDS(built("echo-warehouse"), "migrate"),
                        WORDS(text("ECHO_DATABASE_URL=%s", database->url), settings[i]));
        ck_assert_msg(start.status == 1, "%s was accepted", settings[i]);
        assert_contains(start.err, text("%.*s", (int)strcspn(settings[i], "="), settings[i]));
        assert_lacks(start.err, MARK);
    }
}

TEST(the_command_does_not_print_a_bearer_that_comes_back)
{
    Rig *rig = rig_on(database_new());
    parroted_call = "unknown";
    fake_hook(rig->fake, repeat_request, NULL);
    for (parroted_status = 200; parroted_status <= 400; parroted_status += 200) {
        Outcome listed = cli(&(Server){.url = rig->fake->url}, WORDS("list"));
        ck_assert_int_eq(listed.status, 1);
        assert_lacks(text("%s%s", listed.out, listed.err), MARK);
    }
}
