/* Google's two ways to upload, which BigQuery and Cloud Storage share. In both, `request` has the
 * URL without its uploadType, and `resource` describes what is being made. */
#pragma once
#include "google/google.h"

/* In one request. Returns what was made, for the caller to free. */
cJSON *upload_whole(Google *google, const GoogleRequest *request, const cJSON *resource,
                    const char *content_type, Bytes content, Stop *stop, GError **error);

/* In chunks, each resumed from what Google has stored. Nothing is made before upload_finish().
 * A session that Google has dropped gives ERROR_AGAIN. One thread at a time. */
typedef struct Upload Upload;

/* Copies what it needs of `request`. */
Upload *upload_start(Google *google, const GoogleRequest *request, const cJSON *resource,
                     const char *content_type, Stop *stop, GError **error);
void upload_free(Upload *upload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Upload, upload_free)

/* Where to append content. It belongs to the upload. */
GString *upload_buffer(Upload *upload);
/* All that was appended so far. */
uint64_t upload_size(const Upload *upload);
/* Sends the buffer, if it has grown to a chunk. */
MUST_CHECK bool upload_flush(Upload *upload, Stop *stop, GError **error);
/* Sends the rest. Returns what was made, for the caller to free. */
cJSON *upload_finish(Upload *upload, Stop *stop, GError **error);
