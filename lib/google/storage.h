/* Objects in Cloud Storage. Any thread may call. */
#pragma once
#include "google/google.h"

/* Borrowed. */
typedef struct {
    const char *bucket, *name, *content_type;
    int descriptor; /* a regular file, sent whole whatever its position */
} StorageObject;

/* Replaces the object all at once, checksummed, and tries again after transient faults. */
MUST_CHECK bool storage_upload(Google *google, const StorageObject *object, Stop *stop,
                               GError **error);
/* Fails unless the bucket exists, and the credentials may create and replace its objects. */
MUST_CHECK bool storage_check_bucket(Google *google, const char *bucket, Stop *stop,
                                     GError **error);
