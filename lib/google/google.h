/* Signed-in calls to Google's APIs, with their errors sorted by reason. Any thread may call. */
#pragma once
#include "google/credentials.h"
#include "google/reasons.h"

typedef struct Google Google;

#define GOOGLE_NOT_CONFIGURED                                                                   \
    "set GOOGLE_APPLICATION_CREDENTIALS to a credentials file, or GCE_METADATA_HOST on Google " \
    "Cloud"

/* NULL if the config has no way to sign in. Signs in only when first used. */
Google *google_new(const GoogleConfig *config);
void google_free(Google *google);

#define GOOGLE_RETRY_BUDGET MINUTE

typedef enum { GOOGLE_BIGQUERY, GOOGLE_STORAGE } GoogleService;

/* The URL of `path`, in which each {} stands for the next argument, percent-encoded. The caller
 * owns it. */
char *google_url(const Google *google, GoogleService service, const char *path, ...);

#define JOB_USER "the role BigQuery Job User (roles/bigquery.jobUser) on project %s"
#define DATA_EDITOR "the role BigQuery Data Editor (roles/bigquery.dataEditor) on dataset %s"
#define DATA_VIEWER "the role BigQuery Data Viewer (roles/bigquery.dataViewer) on the tables"

/* One try, with a fresh token if the first is refused. True for a 2xx or 308. Otherwise the error
 * quotes Google and says what to do. Its kind is ERROR_UNAVAILABLE if the cause is a transient one,
 * ERROR_AGAIN if a job failed for a transient cause and needs a new id, ERROR_NOT_FOUND for a 404
 * or 410, ERROR_CONFLICT for a 409 or 412, ERROR_DENIED, ERROR_STOPPED, or ERROR_FAILED. */
MUST_CHECK bool google_try(Google *google, const GoogleRequest *request, HttpReply *reply,
                           Stop *stop, GError **error);
/* google_try() with a JSON `body`, or NULL. It tries again while the cause is a transient one,
 * within the retry budget. */
MUST_CHECK bool google_send_json(Google *google, const GoogleRequest *request, const cJSON *body,
                                 HttpReply *reply, Stop *stop, GError **error);
/* The same for a small JSON answer, which the caller frees.
 */
cJSON *google_json(Google *google, const GoogleRequest *request, const cJSON *body, Stop *stop,
                   GError **error);
/* Parses a reply that must be a JSON object. The caller owns the result. */
cJSON *google_parse(const GoogleRequest *request, const HttpReply *reply, GError **error);
