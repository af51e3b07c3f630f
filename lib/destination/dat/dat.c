#include "destination/dat/dat.h"

enum { PAGE_BYTES = 256 << 10 };

typedef struct {
    Sink base;
    Dat *dat;
} DatSink;

static Fault add_row(const Sink *sink G_GNUC_UNUSED, Page *page, const Row *row)
{
    bytes_add(page->body, row->raw);
    return (Fault){0};
}

static bool write_page(Sink *base, Page *page, GPtrArray *rejected G_GNUC_UNUSED,
                       Stop *stop G_GNUC_UNUSED, GError **error)
{
    Dat *dat = ((DatSink *)base)->dat;
    if (fwrite(page->body->str, 1, page->body->len, dat->file) != page->body->len ||
        fflush(dat->file) != 0)
        return scratch_failed(error);
    dat->rows += (int64_t)page->waiting;
    page_mark_all(page, STATUS_STAGED);
    return true;
}

static Sink *open_sink(Destination *base, const Columns *columns, GError **error)
{
    Dat *dat = (Dat *)base;
    dat->columns = columns->count;
    dat->file = scratch_open(error);
    if (dat->file == NULL)
        return NULL;
    DatSink *sink = g_new(DatSink, 1);
    *sink = (DatSink){{.page_bytes = PAGE_BYTES,
                       .max_senders = 1,
                       .batch.id = base->task->run_id,
                       .add_row = add_row,
                       .write = write_page},
                      dat};
    return &sink->base;
}

static void check(Destination *base, const Columns *columns)
{
    ((Dat *)base)->columns = columns != NULL ? columns->count : 0;
    g_autoptr(GError) cause = NULL;
    g_autoptr(FILE) file = scratch_open(&cause);
    if (file == NULL)
        task_note_failure(base->task, "file", &cause);
}

static void clear_dat(Destination *base)
{
    Dat *dat = (Dat *)base;
    if (dat->file != NULL)
        fclose(dat->file);
}

Dat *dat_new(Task *task)
{
    Dat *dat = g_new(Dat, 1);
    *dat = (Dat){.base = {.task = task,
                          .form = FORM_TEXT,
                          .commits_with_job = true,
                          .open = open_sink,
                          .check = check,
                          .clear = clear_dat}};
    return dat;
}
