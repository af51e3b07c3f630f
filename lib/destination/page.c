#include "destination/page.h"

Page *page_new(size_t expected_bytes)
{
    Page *page = g_new(Page, 1);
    *page = (Page){.body = g_string_sized_new(expected_bytes), .ids = g_string_new(NULL)};
    return page;
}

void page_free(Page *page)
{
    if (page == NULL)
        return;
    g_string_free(page->body, true);
    g_string_free(page->ids, true);
    g_free(page->rows);
    g_free(page);
}

void page_empty(Page *page)
{
    *page = (Page){g_string_truncate(page->body, 0), g_string_truncate(page->ids, 0), page->rows,
                   .capacity = page->capacity};
}

void page_end_row(Page *page, const Row *row)
{
    if (page->count == page->capacity) {
        page->capacity = MAX(2 * page->capacity, 256);
        page->rows = g_renew(PageRow, page->rows, page->capacity);
    }
    if (row->id.size > 0)
        bytes_append(page->ids, row->id.data, row->id.size);
    page->rows[page->count++] =
        (PageRow){page->body->len, page->ids->len, row->time, STATUS_WAITING};
    page->waiting++;
}

void page_cancel_row(Page *page)
{
    g_string_truncate(page->body, page->count > 0 ? page->rows[page->count - 1].end : 0);
}

Bytes page_row(const Page *page, size_t index)
{
    size_t start = index > 0 ? page->rows[index - 1].end : 0;
    return (Bytes){page->body->str + start, page->rows[index].end - start};
}

Bytes page_id(const Page *page, size_t index)
{
    size_t start = index > 0 ? page->rows[index - 1].id_end : 0;
    return (Bytes){page->ids->str + start, page->rows[index].id_end - start};
}

size_t page_weight(const Page *page)
{
    enum { DIGEST_COPIES = 32 }; /* what recording a row takes */
    return page->body->len + page->ids->len + page->count * (sizeof(PageRow) + DIGEST_COPIES);
}

void page_mark(Page *page, size_t index, RowStatus fate)
{
    if (page->rows[index].status == STATUS_WAITING) {
        page->rows[index].status = fate;
        page->waiting--;
    }
}

void page_mark_all(Page *page, RowStatus fate)
{
    for (size_t i = 0; i < page->count; i++)
        page_mark(page, i, fate);
}
