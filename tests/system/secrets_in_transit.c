/* Credentials go only where they were meant to: TLS is verified, and no redirect is followed. */
#include "tests/support/load_jobs.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <openssl/pem.h>

static atomic_int strays; /* requests that came where none should */

static const char *pem_text(BIO *pem)
{
    char *data = NULL;
    int size = (int)BIO_get_mem_data(until_test_ends(pem, (GDestroyNotify)BIO_vfree), &data);
    return text("%.*s", size, data);
}

/* It is sound for localhost in every way but for who signed it. */
static void sign_own_certificate(const char **key_text, const char **certificate_text)
{
    EVP_PKEY *key = until_test_ends(EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256"),
                                    (GDestroyNotify)EVP_PKEY_free);
    X509 *certificate = until_test_ends(X509_new(), (GDestroyNotify)X509_free);
    X509_NAME *name = X509_get_subject_name(certificate);
    X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const guchar *)"localhost", -1, -1, 0);
    X509_set_issuer_name(certificate, name);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    BIO *key_pem = BIO_new(BIO_s_mem()), *certificate_pem = BIO_new(BIO_s_mem());
    ck_assert(X509_sign(certificate, key, EVP_sha256()) > 0 &&
              PEM_write_bio_PrivateKey(key_pem, key, NULL, NULL, 0, NULL, NULL) &&
              PEM_write_bio_X509(certificate_pem, certificate));
    *key_text = pem_text(key_pem);
    *certificate_text = pem_text(certificate_pem);
}

static enum MHD_Result count_stray(void *context G_GNUC_UNUSED,
                                   struct MHD_Connection *connection G_GNUC_UNUSED,
                                   const char *path G_GNUC_UNUSED, const char *method G_GNUC_UNUSED,
                                   const char *version G_GNUC_UNUSED,
                                   const char *data G_GNUC_UNUSED, size_t *size,
                                   void **state G_GNUC_UNUSED)
{
    *size = 0;
    strays++;
    return MHD_NO;
}

/* The URL of a server with that certificate. */
static const char *impostor(void)
{
    const char *key = NULL, *certificate = NULL;
    sign_own_certificate(&key, &certificate);
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_TLS, 0, NULL, NULL, count_stray,
                         NULL, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_HTTPS_MEM_KEY, key,
                         MHD_OPTION_HTTPS_MEM_CERT, certificate, MHD_OPTION_END);
    ck_assert_ptr_nonnull(until_test_ends(daemon, (GDestroyNotify)MHD_stop_daemon));
    return text("https://localhost:%d",
                MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
}

static const char *signing_in_at(Rig *rig, const char *url)
{
    g_autofree char *usual = fake_credentials(rig->fake, "service_account");
    g_autoptr(cJSON) file = cJSON_Parse(usual);
    json_set(file, "token_uri", cJSON_CreateString(url));
    return text("GOOGLE_APPLICATION_CREDENTIALS=%s",
                write_file(scratch_folder(), "key.json", printed(file)));
}

/* Points each part of the product at `url`. Each must give up, and say `cause`. */
static void assert_all_give_up(Rig *rig, const char *url, const char *cause)
{
    rig_serve(rig, VIA_BOTH,
              WORDS(text("STADO_INTEGRATION_API_URL=%s", url), text("ECHO_BIGQUERY_URL=%s", url),
                    text("ECHO_ALERT_URL=%s", url)));
    add_events(rig->database, 1, AN_HOUR_AGO);
    run_failing(rig->server, create_export(rig->server, ""), cause);
    const char *id = create_export(rig->server, "'table_id':'loaded','via':'google'");
    run_failing(rig->server, id, cause);
    wait_until(
        g_regex_match_simple(text("ECHO_ALERT_URL.*%s", cause), server_log(rig->server), 0, 0), 40);
    run_failing(rig_serve(rig, VIA_GOOGLE, WORDS(signing_in_at(rig, url))), id, cause);

    Outcome listed = cli(&(Server){.url = url}, WORDS("list"));
    ck_assert_int_eq(listed.status, 1);
    assert_contains(listed.err, cause);
    Outcome told =
        run_program(WORDS("sh", "-c", "echo \"$1\" | \"$0\"", built("echo-mcp"),
                          "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\","
                          "\"params\":{\"name\":\"echo_list_warehouse_exports\"}}"),
                    WORDS(text("ECHO_WEB_BASE_URL=%s", url), "ECHO_READ_BEARER=" READ_BEARER));
    assert_contains(told.out, cause);
    ck_assert_int_eq(strays, 0);
}

TEST(a_self_signed_certificate_is_refused)
{
    assert_all_give_up(rig_on(database_new()), impostor(), "certificate");
}

static void redirect(Exchange *exchange, void *status)
{
    strays += g_str_equal(exchange->path, "/elsewhere");
    if (g_str_has_prefix(exchange->path, "/moved")) {
        exchange_answer(exchange, GPOINTER_TO_UINT(status), "{\"ok\":true}");
        exchange_add_header(exchange, "Location", "/elsewhere");
    }
}

static const unsigned REDIRECTS[] = {302, 307, 308};

TEST_EACH(a_redirect_is_not_followed, REDIRECTS)
{
    Rig *rig = rig_on(database_new());
    fake_hook(rig->fake, redirect, GUINT_TO_POINTER(REDIRECTS[_i]));
    assert_all_give_up(rig, text("%s/moved", rig->fake->url), text("HTTP %u", REDIRECTS[_i]));
}
