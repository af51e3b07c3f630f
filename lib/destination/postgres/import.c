#include "destination/postgres/import.h"

enum { PAGE_BYTES = 256 << 10 };

typedef struct {
    Sink base;
    Pg *pg;
} Append;

static bool send_page(Sink *base, Page *page, GPtrArray *refusals G_GNUC_UNUSED,
                      Stop *stop G_GNUC_UNUSED, GError **error)
{
    page_mark_all(page, STATUS_TAKEN);
    return pg_copy_put(((Append *)base)->pg, (Bytes){page->body->str, page->body->len}, error);
}

static void free_append(Sink *base)
{
    g_free(base);
}

Sink *append_begin(const TargetTable *table, bool replace, GError **error)
{
    g_autofree char *empty = g_strdup_printf("DELETE FROM %s", table->name);
    if (!target_begin(table->pg, error) || (replace && !pg_execute(table->pg, empty, error)) ||
        !target_copy_start(table, table->name, false, error))
        return NULL;
    Append *append = g_new(Append, 1);
    *append = (Append){
        {PAGE_BYTES, .lanes = 1, .add_row = add_raw_row, .send = send_page, .free = free_append},
        table->pg};
    return &append->base;
}

bool append_commit(Sink *sink, Stop *stop, GError **error)
{
    Pg *pg = ((Append *)sink)->pg;
    return pg_copy_end(pg, error) && target_commit(pg, stop, error);
}
