#include "google/storage.h"

#include "base/retry.h"
#include "google/upload.h"

#include <errno.h>
#include <isa-l/crc.h>
#include <unistd.h>

#define OBJECT_USER "the role Storage Object User (roles/storage.objectUser) on bucket %s"

enum { BLOCK = 1 << 20 };

/* Appends the block at `offset`, and gives its size: 0 at the file's end. */
static bool read_block(const StorageObject *object, uint64_t offset, GString *out, size_t *size,
                       GError **error)
{
    char *at = bytes_reserve(out, BLOCK);
    ssize_t got = pread(object->descriptor, at, BLOCK, (off_t)offset);
    if (got < 0)
        return error_set(error, ERROR_FAILED, "cannot read back a file to upload: %s",
                         g_strerror(errno));
    bytes_written(out, at + got);
    *size = (size_t)got;
    return true;
}

/* Returns the file's CRC32C as Google spells it, and leaves its last block in `block`. */
static char *checksum(const StorageObject *object, GString *block, uint64_t *total, GError **error)
{
    uint32_t crc = UINT32_MAX;
    for (size_t size = BLOCK; size == BLOCK; *total += size) {
        if (!read_block(object, *total, g_string_truncate(block, 0), &size, error))
            return NULL;
        crc = crc32_iscsi((unsigned char *)block->str, (int)size, crc);
    }
    uint32_t big_endian = htobe32(~crc);
    return g_base64_encode((const guchar *)&big_endian, sizeof big_endian);
}

static cJSON *upload_in_chunks(Google *google, const GoogleRequest *request, const cJSON *resource,
                               const StorageObject *object, Stop *stop, GError **error)
{
    g_autoptr(Upload) upload =
        upload_start(google, request, resource, object->content_type, stop, error);
    for (size_t size = BLOCK; upload != NULL && size > 0;) {
        if (!read_block(object, upload_size(upload), upload_buffer(upload), &size, error) ||
            !upload_flush(upload, stop, error))
            return NULL;
    }
    return upload != NULL ? upload_finish(upload, stop, error) : NULL;
}

bool storage_upload(Google *google, const StorageObject *object, Stop *stop, GError **error)
{
    uint64_t size = 0;
    g_autoptr(GString) block = g_string_new(NULL);
    g_autofree char *crc = checksum(object, block, &size, error);
    if (crc == NULL)
        return false;
    g_autoptr(cJSON) resource = cJSON_CreateObject();
    cJSON_AddStringToObject(resource, "name", object->name);
    cJSON_AddStringToObject(resource, "contentType", object->content_type);
    cJSON_AddStringToObject(resource, "crc32c", crc);
    g_autofree char *url =
        google_url(google, GOOGLE_STORAGE, "/upload/storage/v1/b/{}/o", object->bucket);
    g_autofree char *name = error_quote(object->name); /* it is made of row values */
    g_autofree char *doing = g_strdup_printf("uploading gs://%s/%s", object->bucket, name);
    g_autofree char *needs = g_strdup_printf(OBJECT_USER, object->bucket);
    GoogleRequest request = {{.url = url}, doing, needs};

    for (Retry retry = retry_within(GOOGLE_RETRY_BUDGET);;) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(cJSON) made =
            size < BLOCK ? upload_whole(google, &request, resource, object->content_type,
                                        (Bytes){block->str, block->len}, stop, &cause)
                         : upload_in_chunks(google, &request, resource, object, stop, &cause);
        if (made != NULL && g_strcmp0(json_text(made, "crc32c"), crc) == 0)
            return true;
        if (made != NULL)
            return error_set(error, ERROR_FAILED, "%s failed: the stored checksum differs", doing);
        if (!error_is(cause, ERROR_AGAIN) || !retry_pause(&retry, 0, stop))
            return error_pass(error, &cause);
    }
}

/* Reading the bucket itself would take a permission that uploads don't need. This takes none. */
bool storage_check_bucket(Google *google, const char *bucket, Stop *stop, GError **error)
{
    g_autofree char *url = google_url(google, GOOGLE_STORAGE,
                                      "/storage/v1/b/{}/iam/testPermissions?permissions="
                                      "storage.objects.create&permissions=storage.objects.delete",
                                      bucket);
    g_autofree char *doing = g_strdup_printf("looking at bucket %s", bucket);
    g_autofree char *needs = g_strdup_printf(OBJECT_USER, bucket);
    GoogleRequest request = {{"GET", .url = url}, doing, needs};
    g_autoptr(cJSON) answer = google_json(google, &request, NULL, stop, error);
    if (answer == NULL)
        return false;
    if (cJSON_GetArraySize(json_get(answer, "permissions")) < 2)
        return error_set(error, ERROR_FAILED, "to write and replace files, grant %s", needs);
    return true;
}
