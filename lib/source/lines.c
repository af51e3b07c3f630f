#include "source/lines.h"

#include "base/scratch.h"

typedef struct {
    Source base;
    FILE *file;
    bool given;
} Lines;

static bool next_slice(Source *base, Slice **slice, Stop *stop G_GNUC_UNUSED,
                       GError **error G_GNUC_UNUSED)
{
    Lines *lines = (Lines *)base;
    *slice = lines->given ? NULL : slice_new(NULL);
    lines->given = true;
    return true;
}

static bool read_slice(Source *base, Slice *slice G_GNUC_UNUSED, CopyHandler handle, void *context,
                       Stop *stop G_GNUC_UNUSED, GError **error)
{
    FILE *file = ((Lines *)base)->file;
    g_autofree char *line = NULL;
    size_t room = 0;
    if (fseek(file, 0, SEEK_SET) != 0)
        return scratch_failed(error);
    for (ssize_t size; (size = getline(&line, &room, file)) > 0;) {
        if (!handle(context, (Bytes){line, (size_t)size}, error))
            return false;
    }
    return feof(file) || scratch_failed(error);
}

static void free_lines(Source *base)
{
    g_free(base);
}

Source *lines_source_new(FILE *file)
{
    Lines *lines = g_new(Lines, 1);
    *lines = (Lines){{.readers = 1, .next = next_slice, .read = read_slice, .free = free_lines},
                     .file = file};
    return &lines->base;
}
