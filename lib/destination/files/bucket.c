#include "destination/files/bucket.h"

#include "base/spool.h"

#include <fcntl.h>

typedef struct {
    Writer base;
    Google *google;
    char *bucket, *prefix;
    const char *content_type;
} BucketWriter;

static bool create(Writer *base G_GNUC_UNUSED, Output *output, GError **error)
{
    g_autoptr(FILE) file = scratch_open(error);
    if (file == NULL)
        return false;
    output->descriptor = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
    return output->descriptor >= 0 ? true : scratch_failed(error);
}

static bool finish(Writer *base, const Output *output, Stop *stop, GError **error)
{
    const BucketWriter *writer = (const BucketWriter *)base;
    g_autofree char *name = g_build_path("/", writer->prefix, output->path, NULL);
    StorageObject object = {writer->bucket, name, writer->content_type, output->descriptor};
    if (!storage_upload(writer->google, &object, stop, error))
        return false;
    task_count(&base->task->files, 1);
    task_count(&base->task->bytes, output->size);
    return true;
}

static void clear_writer(Writer *base)
{
    BucketWriter *writer = (BucketWriter *)base;
    g_free(writer->bucket);
    g_free(writer->prefix);
}

Writer *bucket_writer_new(Task *task, Google *google, const char *bucket, const char *prefix,
                          const char *content_type)
{
    BucketWriter *writer = g_new(BucketWriter, 1);
    *writer = (BucketWriter){{.create = create, .finish = finish, .clear = clear_writer},
                             google,
                             g_strdup(bucket),
                             g_strdup(prefix),
                             content_type};
    writer_init(&writer->base, task);
    return &writer->base;
}
