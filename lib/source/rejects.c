#include "source/rejects.h"

enum { IDS_PER_SLICE = 1000 };

typedef struct {
    Table table;
    Source plain; /* the table's own ways to read and identify */
    Stream *stream;
    GHashTableIter position;
    size_t left;
    GHashTable *unseen; /* the ids of the slice in hand that have not come yet */
} Rejects;

static bool next_slice(Source *base, Slice **slice, Stop *stop G_GNUC_UNUSED,
                       GError **error G_GNUC_UNUSED)
{
    Rejects *rejects = (Rejects *)base;
    g_autoptr(GString) ids = g_string_new(NULL);
    g_hash_table_remove_all(rejects->unseen);
    for (int count = 0; count < IDS_PER_SLICE && rejects->left > 0; count++, rejects->left--) {
        void *id = NULL;
        g_hash_table_iter_next(&rejects->position, &id, NULL);
        g_hash_table_add(rejects->unseen, id);
        g_autofree char *literal = pg_quote_text(id);
        g_string_append_printf(ids, "%s%s", count > 0 ? ", " : "", literal);
    }
    if (ids->len == 0)
        return true;
    *slice = slice_new(g_strdup_printf("%s WHERE id IN (%s) AND %s IS NOT NULL",
                                       rejects->table.select, ids->str, rejects->table.time_name));
    (*slice)->after = INSTANT_MAX; /* so that no digests are loaded: the list alone decides */
    return true;
}

static bool identify(Source *base, Row *row, GString *id, GError **error)
{
    Rejects *rejects = (Rejects *)base;
    bool identified = rejects->plain.identify(base, row, id, error);
    g_hash_table_remove(rejects->unseen, id->str);
    return identified;
}

static bool read_slice(Source *base, Slice *slice, CopyHandler handle, void *context, Stop *stop,
                       GError **error)
{
    Rejects *rejects = (Rejects *)base;
    if (!rejects->plain.read(base, slice, handle, context, stop, error))
        return false;
    guint count;
    g_autofree void **ids = g_hash_table_get_keys_as_array(rejects->unseen, &count);
    if (count == 0)
        return true;
    run_warn(rejects->stream->run,
             "Some rows that were set aside are no longer in %s, and have left the list.",
             rejects->table.name);
    g_autoptr(cJSON) gone = json_from_strings((const char *const *)ids, count);
    return stream_forget_rejected(rejects->stream, gone, error);
}

static void free_rejects(Source *base)
{
    Rejects *rejects = (Rejects *)base;
    table_clear(&rejects->table);
    g_hash_table_unref(rejects->unseen);
    g_free(rejects);
}

Source *rejects_open(Pool *pool, Stream *stream, GError **error)
{
    Rejects *rejects = g_new(Rejects, 1);
    *rejects = (Rejects){.stream = stream,
                         .left = g_hash_table_size(stream->rejected),
                         .unseen = g_hash_table_new(g_str_hash, g_str_equal)};
    g_hash_table_iter_init(&rejects->position, stream->rejected);
    Source *source = &rejects->table.base;
    if (!table_open(&rejects->table, pool, stream->run->export, stream->run->stop, error)) {
        free_rejects(source);
        return NULL;
    }
    rejects->plain = *source;
    /* One reader and no spool, so that every row has been identified when a read returns. */
    *source = (Source){source->columns, 1, false, next_slice, read_slice, identify, free_rejects};
    return source;
}
