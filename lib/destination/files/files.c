/* A row's id in a page is the key of its path, and its body starts with what goes between rows. */
#include "destination/files/files.h"

const FileFormat FILE_FORMATS[] = {
    {"array", "application/json", "[", ",", "]\n"},
    {"lines", "application/x-ndjson", "", "\n", "\n"},
    {"object", "application/json", "", NULL, "\n"},
    {0},
};

enum { PAGE_BYTES = 512 << 10 };

/* The file that a slice is in the middle of. */
typedef struct {
    Output *output;
    GString *key;
} OpenFile;

typedef struct {
    Sink base;
    Filing filing;
    Bytes between;
    GHashTable *open; /* slice -> OpenFile */
} Files;

static void open_file_free(void *pointer)
{
    OpenFile *file = pointer;
    output_free(file->output);
    g_string_free(file->key, true);
    g_free(file);
}

static Fault add_row(const Sink *base, Page *page, const Row *row)
{
    const Files *sink = (const Files *)base;
    const Filing *filing = &sink->filing;
    path_append_key(filing->paths, row,
                    filing->partitions != NULL ? filing->partitions[page->slice] : NULL, page->ids);
    bytes_append(page->body, sink->between.data, sink->between.size);
    return encoder_write(filing->encoder, row, page->body);
}

static bool close_file(const Filing *filing, OpenFile *file, GError **error)
{
    return file->output == NULL ||
           (writer_write(filing->writer, file->output, bytes_of(filing->format->end), error) &&
            writer_hand_over(filing->writer, g_steal_pointer(&file->output), error));
}

static bool start_file(const Filing *filing, OpenFile *file, Bytes key, GError **error)
{
    g_autofree char *path = path_of_key(key, error);
    if (path == NULL)
        return false;
    if (!g_hash_table_add(filing->taken, g_build_path("/", filing->destination, path, NULL))) {
        g_autofree char *quote = error_quote(path);
        return error_set(error, ERROR_FAILED, "the path %s comes again, and would be replaced: %s",
                         quote, filing->advice);
    }
    bytes_append(g_string_truncate(file->key, 0), key.data, key.size);
    file->output = output_new(path);
    return filing->writer->create(filing->writer, file->output, error) &&
           writer_write(filing->writer, file->output, bytes_of(filing->format->start), error);
}

static bool same(Bytes one, Bytes other)
{
    return one.size == other.size && memcmp(one.data, other.data, one.size) == 0;
}

/* Writes the rows from `first` up to `end`, which have one path. */
static bool write_rows(const Files *sink, OpenFile *file, const Page *page, size_t first,
                       size_t end, GError **error)
{
    const Filing *filing = &sink->filing;
    Bytes key = page_id(page, first);
    bool goes_on = file->output != NULL && same(key, (Bytes){file->key->str, file->key->len});
    if (!goes_on && !(close_file(filing, file, error) && start_file(filing, file, key, error)))
        return false;
    if (filing->format->between == NULL && (goes_on || end - first > 1)) {
        g_autofree char *path = path_of_key(key, NULL), *quote = error_quote(path);
        return error_set(error, ERROR_FAILED,
                         "the path %s has several rows, and format: object takes one a file; add a "
                         "field to output_path, or use format: array",
                         quote);
    }
    const char *start = page_row(page, first).data + (goes_on ? 0 : sink->between.size);
    size_t size = (size_t)(page->body->str + page->rows[end - 1].end - start);
    return writer_write(filing->writer, file->output, (Bytes){start, size}, error);
}

static bool send_page(Sink *base, Page *page, GPtrArray *refusals G_GNUC_UNUSED,
                      Stop *stop G_GNUC_UNUSED, GError **error)
{
    Files *sink = (Files *)base;
    void *slice = GSIZE_TO_POINTER(page->slice);
    OpenFile *file = g_hash_table_lookup(sink->open, slice);
    if (file == NULL) {
        file = g_memdup2(&(OpenFile){NULL, g_string_new(NULL)}, sizeof *file);
        g_hash_table_insert(sink->open, slice, file);
    }
    for (size_t first = 0, end = 1; first < page->count; first = end++) {
        while (end < page->count && same(page_id(page, end), page_id(page, first)))
            end++;
        if (!write_rows(sink, file, page, first, end, error))
            return false;
    }
    page_mark_all(page, STATUS_STAGED);
    return !page->ends_slice ||
           (close_file(&sink->filing, file, error) && g_hash_table_remove(sink->open, slice));
}

static bool commit(Sink *base, GPtrArray *refusals G_GNUC_UNUSED, Stop *stop G_GNUC_UNUSED,
                   GError **error)
{
    Writer *writer = ((Files *)base)->filing.writer;
    return writer_drain(writer, error) &&
           (writer->publish == NULL || writer->publish(writer, error));
}

static void free_files(Sink *base)
{
    g_hash_table_unref(((Files *)base)->open);
    g_free(base);
}

Sink *files_sink_new(const Filing *filing)
{
    Files *sink = g_new(Files, 1);
    *sink = (Files){{PAGE_BYTES, .lanes = 1, .add_row = add_row, .send = send_page,
                     .commit = commit, .free = free_files},
                    *filing,
                    bytes_of(filing->format->between != NULL ? filing->format->between : ""),
                    g_hash_table_new_full(NULL, NULL, NULL, open_file_free)};
    return &sink->base;
}
