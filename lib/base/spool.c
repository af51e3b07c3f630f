#include "base/spool.h"

#include "base/scratch.h"

enum { MAX_IN_MEMORY = 2 << 20 };

/* A block is rows, each after its size. The file is blocks, each after its size. */

bool held_add(Held *held, Bytes head, Bytes rest, GError **error)
{
    GString *block = held->memory != NULL ? held->memory : (held->memory = g_string_new(NULL));
    if (block->len >= MAX_IN_MEMORY) {
        if (held->file == NULL && (held->file = scratch_open(error)) == NULL)
            return false;
        if (fwrite(&block->len, sizeof block->len, 1, held->file) != 1 ||
            fwrite(block->str, 1, block->len, held->file) != block->len)
            return scratch_failed(error);
        g_string_truncate(block, 0);
    }
    size_t size = head.size + rest.size;
    bytes_append(block, (const char *)&size, sizeof size);
    bytes_append(block, head.data, head.size);
    bytes_append(block, rest.data, rest.size);
    return true;
}

static bool release_block(GString *block, CopyHandler handle, void *context, GError **error)
{
    for (size_t at = 0, size; at < block->len; at += sizeof size + size) {
        memcpy(&size, block->str + at, sizeof size);
        if (!handle(context, (Bytes){block->str + at + sizeof size, size}, error))
            return false;
    }
    bytes_written(block, block->str);
    return true;
}

static bool release_file(Held *held, CopyHandler handle, void *context, GError **error)
{
    g_autoptr(FILE) file = g_steal_pointer(&held->file);
    g_autoptr(GString) block = g_string_new(NULL);
    if (fseek(file, 0, SEEK_SET) != 0)
        return scratch_failed(error);
    for (size_t size; fread(&size, sizeof size, 1, file) == 1;) {
        if (fread(g_string_set_size(block, size)->str, 1, size, file) != size)
            return scratch_failed(error);
        if (!release_block(block, handle, context, error))
            return false;
    }
    return feof(file) || scratch_failed(error);
}

bool held_release(Held *held, CopyHandler handle, void *context, GError **error)
{
    return (held->file == NULL || release_file(held, handle, context, error)) &&
           (held->memory == NULL || release_block(held->memory, handle, context, error));
}

void held_clear(Held *held)
{
    if (held->memory != NULL)
        g_string_free(held->memory, true);
    if (held->file != NULL)
        fclose(held->file);
    *held = (Held){0};
}
