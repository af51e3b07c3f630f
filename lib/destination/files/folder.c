#include "destination/files/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

typedef struct {
    Writer base;
    char *root, *staging;
    GPtrArray *staged; /* of closed Outputs, each named by its number */
    size_t created;
} FolderWriter;

static char *staged_path(const FolderWriter *writer, const Output *output)
{
    return g_build_filename(writer->staging, digits((int64_t)output->number).text, NULL);
}

static bool create(Writer *base, Output *output, GError **error)
{
    FolderWriter *writer = (FolderWriter *)base;
    output->number = writer->created++;
    g_autofree char *path = staged_path(writer, output);
    output->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (output->descriptor < 0)
        return writer_failed(output->path, error);
    return true;
}

/* Starts the disk on a large file's bytes, so that its fsync() has little left to wait for. */
static void wrote(const Output *output, size_t size)
{
    enum { STRETCH = 8 << 20 };
    int64_t whole = output->size / STRETCH * STRETCH;
    if (whole > output->size - (int64_t)size)
        sync_file_range(output->descriptor, 0, whole, SYNC_FILE_RANGE_WRITE);
}

/* An output without a size is a folder that has new entries. */
static bool finish(Writer *base, const Output *output, Stop *stop G_GNUC_UNUSED, GError **error)
{
    if (fsync(output->descriptor) != 0)
        return writer_failed(output->path, error);
    if (output->size == 0)
        return true;
    Output *staged = output_new(output->path);
    staged->size = output->size;
    staged->number = output->number;
    HOLD(&base->monitor);
    g_ptr_array_add(((FolderWriter *)base)->staged, staged);
    return true;
}

/* Opens the folder of `path`, making what is missing and following no link, which could lead out of
 * the root. Notes each folder on the way in `visited`. Returns -1 with errno set after a failure.
 */
static int open_parent(const FolderWriter *writer, const char *path, GHashTable *visited)
{
    int folder = open(writer->root, OPEN_FOLDER);
    for (const char *at = path, *slash; folder >= 0 && (slash = strchr(at, '/')) != NULL;
         at = slash + 1) {
        g_autofree char *name = g_strndup(at, (size_t)(slash - at));
        bool is_new = g_hash_table_add(visited, g_strndup(path, (size_t)(slash - path)));
        bool there = !is_new || mkdirat(folder, name, 0777) == 0 || errno == EEXIST;
        int inner = there ? openat(folder, name, OPEN_FOLDER | O_NOFOLLOW) : -1, cause = errno;
        close(folder);
        errno = cause;
        folder = inner;
    }
    return folder;
}

static bool move_into_place(FolderWriter *writer, const Output *staged, GHashTable *visited,
                            GError **error)
{
    g_autofree char *from = staged_path(writer, staged), *name = g_path_get_basename(staged->path);
    int folder = open_parent(writer, staged->path, visited);
    bool moved = folder >= 0 && renameat(AT_FDCWD, from, folder, name) == 0;
    if (!moved)
        writer_failed(staged->path, error);
    if (folder >= 0)
        close(folder);
    task_count(&writer->base.task->files, moved);
    task_count(&writer->base.task->bytes, moved ? staged->size : 0);
    return moved;
}

static bool sync_folder(FolderWriter *writer, const char *path, GError **error)
{
    g_autofree char *whole = g_build_filename(writer->root, path, NULL);
    g_autoptr(Output) folder = output_new(whole);
    folder->descriptor = open(whole, OPEN_FOLDER);
    if (folder->descriptor < 0)
        return writer_failed(whole, error);
    return writer_hand_over(&writer->base, g_steal_pointer(&folder), error);
}

static bool publish(Writer *base, GError **error)
{
    FolderWriter *writer = (FolderWriter *)base;
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < writer->staged->len; i++) {
        if (!stop_check(base->task->stop, error) ||
            !move_into_place(writer, writer->staged->pdata[i], visited, error))
            return false;
    }
    /* A rename is durable once its folder is synced. */
    g_hash_table_add(visited, g_strdup(""));
    GHashTableIter folders;
    g_hash_table_iter_init(&folders, visited);
    for (void *path; g_hash_table_iter_next(&folders, &path, NULL);) {
        if (!sync_folder(writer, path, error))
            return false;
    }
    return writer_drain(base, error);
}

static void remove_staging(const char *staging)
{
    g_autoptr(GDir) listing = g_dir_open(staging, 0, NULL);
    for (const char *name; listing != NULL && (name = g_dir_read_name(listing)) != NULL;) {
        g_autofree char *path = g_build_filename(staging, name, NULL);
        unlink(path);
    }
    rmdir(staging);
}

static void clear_writer(Writer *base)
{
    FolderWriter *writer = (FolderWriter *)base;
    remove_staging(writer->staging);
    g_ptr_array_unref(writer->staged);
    g_free(writer->root);
    g_free(writer->staging);
}

/* An export has one run at a time, so its other staging folders are those of killed runs. */
static void remove_leftovers(const char *root, const char *prefix)
{
    g_autoptr(GDir) listing = g_dir_open(root, 0, NULL);
    for (const char *name; listing != NULL && (name = g_dir_read_name(listing)) != NULL;) {
        g_autofree char *path = g_build_filename(root, name, NULL);
        if (g_str_has_prefix(name, prefix) && !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            remove_staging(path);
    }
}

/* Makes `path` and what is missing above it, each durably. */
static bool make_root(FolderWriter *writer, const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autofree char *above = g_path_get_dirname(path);
    if (!make_root(writer, above, error))
        return false;
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        return writer_failed(path, error);
    g_autoptr(Output) folder = output_new(above);
    folder->descriptor = open(above, OPEN_FOLDER);
    if (folder->descriptor < 0)
        return writer_failed(path, error);
    return finish(&writer->base, folder, NULL, error);
}

Writer *folder_writer_open(Task *task, const char *root, GError **error)
{
    g_autofree char *prefix = g_strdup_printf(".publishing-%s-", task->export_id);
    FolderWriter *writer = g_new(FolderWriter, 1);
    *writer = (FolderWriter){{.create = create,
                              .wrote = wrote,
                              .finish = finish,
                              .publish = publish,
                              .clear = clear_writer},
                             g_canonicalize_filename(root, NULL),
                             g_strconcat(root, "/", prefix, task->run_id, NULL),
                             .staged = g_ptr_array_new_with_free_func((GDestroyNotify)output_free)};
    g_autoptr(Writer) base = &writer->base;
    writer_init(base, task);
    remove_leftovers(root, prefix);
    if (!make_root(writer, writer->root, error))
        return NULL;
    if (mkdir(writer->staging, 0700) != 0) {
        writer_failed(root, error);
        return NULL;
    }
    return g_steal_pointer(&base);
}

bool folder_check(const char *root, GError **error)
{
    /* With the dot, a plain file in the folder's place gives ENOTDIR. */
    g_autofree char *inside = g_build_filename(root, ".", NULL);
    if (access(inside, W_OK | X_OK) == 0)
        return true;
    if (errno != ENOENT)
        return writer_failed(root, error);
    g_autofree char *whole = g_canonicalize_filename(root, NULL);
    g_autofree char *above = g_path_get_dirname(whole);
    return folder_check(above, error);
}
