/* Signing in: an access token from a credentials file or the metadata server. */
#pragma once
#include "base/http.h"
#include "base/json.h"

/* Borrowed for as long as the client lives. Each may be NULL. */
typedef struct {
    const char *credentials_path, *metadata_host;
    const char *bigquery_url, *storage_url; /* replace the scheme and host */
} GoogleConfig;

typedef struct {
    char *value;
    char *quota_project; /* that user credentials bill to, or NULL */
    int64_t renew_at;    /* by uptime() */
} Token;

/* Reads the file afresh, so that a replaced key needs no restart. One try: ERROR_UNAVAILABLE if
 * another may succeed. `token` starts as {0}. */
MUST_CHECK bool credentials_sign_in(const GoogleConfig *config, Token *token, Stop *stop,
                                    GError **error);
void token_clear(Token *token);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Token, token_clear)
