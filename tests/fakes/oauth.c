/* Signing in to Google, and what a token may then do. */
#include "tests/fakes/cloud.h"
#include "tests/fakes/routes.h"

#include <openssl/pem.h>
#include <openssl/rsa.h>

#define SCOPES "https://www.googleapis.com/auth/"
#define KEY_ID "0123456789abcdef0123456789abcdef01234567"
#define CLIENT_ID "1234.apps.googleusercontent.com"
#define CLIENT_SECRET "client-secret-0123456789"
#define REFRESH_TOKEN "1//refresh+token/0123456789" /* needs escaping in a form */

typedef struct {
    int64_t ends; /* an uptime() */
    char scopes[512];
} Grant;

static EVP_PKEY *account_key(FakeGoogle *google)
{
    HOLD(&google->signing);
    if (google->key == NULL)
        google->key = EVP_RSA_gen(2048);
    return google->key;
}

char *fake_credentials(Fake *fake, const char *type)
{
    g_autoptr(cJSON) file = cJSON_CreateObject();
    g_autofree char *token_uri = g_strconcat(fake->url, "/token", NULL);
    cJSON_AddStringToObject(file, "type", type);
    cJSON_AddStringToObject(file, "token_uri", token_uri);
    cJSON_AddStringToObject(file, "client_id", CLIENT_ID);
    if (g_str_equal(type, "authorized_user")) {
        cJSON_AddStringToObject(file, "client_secret", CLIENT_SECRET);
        cJSON_AddStringToObject(file, "refresh_token", REFRESH_TOKEN);
        cJSON_AddStringToObject(file, "quota_project_id", "acme-quota");
        return cJSON_Print(file);
    }
    char pem[4096] = "";
    BIO *memory = BIO_new(BIO_s_mem());
    PEM_write_bio_PrivateKey(memory, account_key(fake->google), NULL, NULL, 0, NULL, NULL);
    BIO_read(memory, pem, sizeof pem - 1);
    BIO_free(memory);
    cJSON_AddStringToObject(file, "project_id", "acme-data");
    cJSON_AddStringToObject(file, "private_key_id", KEY_ID);
    cJSON_AddStringToObject(file, "private_key", pem);
    cJSON_AddStringToObject(file, "client_email", FAKE_ACCOUNT);
    return cJSON_Print(file);
}

static bool grant(Exchange *exchange, const char *scopes)
{
    int seconds = exchange->fake->token_seconds;
    g_autofree char *random = g_uuid_string_random();
    g_autofree char *body = g_strdup_printf(
        "{\"access_token\":\"ya29.%s\",\"expires_in\":%d,\"token_type\":\"Bearer\"}", random,
        seconds);
    Grant *granted = g_new(Grant, 1);
    granted->ends = uptime() + seconds * SECOND;
    g_snprintf(granted->scopes, sizeof granted->scopes, " %s ", scopes);
    HOLD(&exchange->fake->google->signing);
    g_hash_table_insert(exchange->fake->google->tokens, g_strconcat("Bearer ya29.", random, NULL),
                        granted);
    exchange_answer(exchange, 200, body);
    return true;
}

static bool deny(Exchange *exchange, const char *error, const char *description)
{
    g_autofree char *body =
        g_strdup_printf("{\"error\":\"%s\",\"error_description\":\"%s\"}", error, description);
    exchange_answer(exchange, g_str_equal(error, "invalid_client") ? 401 : 400, body);
    return false;
}

static guchar *decode_part(const char *part, gsize *size)
{
    g_autofree char *padded = g_strconcat(part, &"==="[(strlen(part) + 3) % 4], NULL);
    return g_base64_decode(g_strdelimit(g_strdelimit(padded, "-", '+'), "_", '/'), size);
}

static cJSON *decode_json(const char *part)
{
    gsize size = 0;
    g_autofree guchar *json = decode_part(part, &size);
    return json_parse((const char *)json, size, NULL);
}

static bool is_signed(FakeGoogle *google, const char *jwt)
{
    const char *dot = strrchr(jwt, '.');
    gsize size = 0;
    g_autofree guchar *signature = decode_part(dot + 1, &size);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool sound =
        EVP_DigestVerifyInit(context, NULL, EVP_sha256(), NULL, account_key(google)) == 1 &&
        EVP_DigestVerify(context, signature, size, (const guchar *)jwt, (size_t)(dot - jwt)) == 1;
    EVP_MD_CTX_free(context);
    return sound;
}

static bool has_text(const cJSON *object, const char *key, const char *text)
{
    return g_strcmp0(json_text(object, key), text) == 0;
}

static bool take_assertion(Exchange *exchange, const char *jwt)
{
    if (jwt == NULL || !g_regex_match_simple("^[\\w-]+\\.[\\w-]+\\.[\\w-]+\\z", jwt, 0, 0))
        return deny(exchange, "invalid_request", "Bad Request");
    g_auto(GStrv) parts = g_strsplit(jwt, ".", 0);
    g_autoptr(cJSON) header = decode_json(parts[0]), claims = decode_json(parts[1]);
    g_autofree char *token_uri = g_strconcat(exchange->fake->url, "/token", NULL);
    int64_t now = g_get_real_time() / SECOND, issued = json_integer(claims, "iat", 0),
            ends = json_integer(claims, "exp", 0);
    if (!has_text(header, "alg", "RS256") || !has_text(header, "typ", "JWT") ||
        (json_get(header, "kid") != NULL && !has_text(header, "kid", KEY_ID)) ||
        !is_signed(exchange->fake->google, jwt))
        return deny(exchange, "invalid_grant", "Invalid JWT Signature.");
    if (!has_text(claims, "iss", FAKE_ACCOUNT))
        return deny(exchange, "invalid_grant", "Invalid grant: account not found");
    if (!has_text(claims, "aud", "https://oauth2.googleapis.com/token") &&
        !has_text(claims, "aud", token_uri))
        return deny(exchange, "invalid_grant", "Invalid JWT: Failed audience check.");
    if (!cJSON_IsNumber(json_get(claims, "iat")) || !cJSON_IsNumber(json_get(claims, "exp")) ||
        issued > now + 300 || ends <= now || ends - issued > 3600)
        return deny(exchange, "invalid_grant",
                    "Invalid JWT: Token must be a short-lived token (60 minutes) and in a "
                    "reasonable timeframe. Check your iat and exp values in the JWT claim.");
    const char *scopes = json_text(claims, "scope");
    if (scopes == NULL || !g_str_has_prefix(scopes, SCOPES))
        return deny(exchange, "invalid_scope",
                    "Invalid OAuth scope or ID token audience provided.");
    return grant(exchange, scopes);
}

bool serve_token(Exchange *exchange)
{
    const char *content_type = exchange_header(exchange, "Content-Type");
    g_autoptr(GHashTable) form =
        g_uri_parse_params(exchange->body->str, -1, "&", G_URI_PARAMS_WWW_FORM, NULL);
    if (form == NULL || content_type == NULL ||
        !g_str_has_prefix(content_type, "application/x-www-form-urlencoded"))
        return deny(exchange, "invalid_request", "Bad Request");
    const char *type = g_hash_table_lookup(form, "grant_type");
    if (g_strcmp0(type, "urn:ietf:params:oauth:grant-type:jwt-bearer") == 0)
        return take_assertion(exchange, g_hash_table_lookup(form, "assertion"));
    if (g_strcmp0(type, "refresh_token") != 0)
        return deny(exchange, "unsupported_grant_type", "Invalid grant_type");
    if (g_strcmp0(g_hash_table_lookup(form, "client_id"), CLIENT_ID) != 0 ||
        g_strcmp0(g_hash_table_lookup(form, "client_secret"), CLIENT_SECRET) != 0)
        return deny(exchange, "invalid_client", "Unauthorized");
    if (g_strcmp0(g_hash_table_lookup(form, "refresh_token"), REFRESH_TOKEN) != 0)
        return deny(exchange, "invalid_grant", "Token has been expired or revoked.");
    return grant(exchange, SCOPES "cloud-platform");
}

bool serve_metadata_token(Exchange *exchange)
{
    if (g_strcmp0(exchange_header(exchange, "Metadata-Flavor"), "Google") != 0) {
        exchange_answer(exchange, 403, "Missing Metadata-Flavor:Google header.");
        return false;
    }
    const char *asked = exchange_argument(exchange, "scopes");
    g_autofree char *scopes = g_strdup(asked != NULL ? asked : SCOPES "cloud-platform");
    grant(exchange, g_strdelimit(scopes, ",", ' '));
    exchange_add_header(exchange, "Metadata-Flavor", "Google");
    return true;
}

void fake_revoke_tokens(Fake *fake)
{
    HOLD(&fake->google->signing);
    g_hash_table_remove_all(fake->google->tokens);
}

bool fake_check_token(Exchange *exchange, const char *scope)
{
    const char *bearer = exchange_header(exchange, "Authorization");
    g_autofree char *wanted = g_strconcat(" " SCOPES, scope, " ", NULL);
    HOLD(&exchange->fake->google->signing);
    const Grant *granted =
        bearer != NULL ? g_hash_table_lookup(exchange->fake->google->tokens, bearer) : NULL;
    if (granted == NULL || granted->ends < uptime())
        return exchange_refuse(exchange, 401, "authError",
                               "Request had invalid authentication credentials.");
    return strstr(granted->scopes, wanted) != NULL ||
           strstr(granted->scopes, " " SCOPES "cloud-platform ") != NULL ||
           exchange_refuse(exchange, 403, "insufficientPermissions",
                           "Request had insufficient authentication scopes.");
}

bool fake_check_role(Exchange *exchange, unsigned roles, const char *permission,
                     const char *resource)
{
    return (roles & ~exchange->fake->missing_roles) != 0 ||
           exchange_refuse(exchange, 403,
                           g_str_has_prefix(permission, "storage.") ? "forbidden" : "accessDenied",
                           "Access Denied: %s: Permission %s denied (or it may not exist).",
                           resource, permission);
}
