#include "base/scratch.h"
#include "transfer/delivered.h"
#include "transfer/queue.h"

/* How long one slice may keep its database waiting for the sink, and how much it may then spool. */
#define PATIENCE SECOND
enum { MAX_SPOOLED = 256 << 20 };

typedef struct {
    Flow *flow;
    Bytes *fields;
    GString *id;
    /* Of the slice in hand. */
    size_t number;
    Account *account;
    Knowledge knowledge;
    Page *page;
    int64_t patience; /* what is left of it; INT64_MAX to wait as long as it takes */
    FILE *spool;
    size_t spooled;
} Reader;

static void start_page(Reader *reader)
{
    reader->page = flow_blank_page(reader->flow);
    reader->page->slice = reader->number;
}

/* Counts the page's rows, before any sender can. */
static void close_page(Reader *reader)
{
    const Load *load = reader->flow->load;
    load->run->source_rows += (int64_t)reader->page->count;
    if (load->ledger != NULL)
        ledger_expect(load->ledger, reader->account, reader->page);
}

/* On success the page is gone, unless patience ran out. */
static bool offer_page(Reader *reader, GError **error)
{
    int64_t start = uptime();
    bool limited = reader->patience != INT64_MAX;
    if (flow_offer(reader->flow, reader->page, limited ? start + reader->patience : INT64_MAX))
        reader->page = NULL;
    if (limited)
        reader->patience -= uptime() - start;
    return reader->page == NULL || stop_check(reader->flow->stop, error);
}

static bool refuse_row(Reader *reader, const Row *row, Fault fault, GError **error)
{
    page_cancel_row(reader->page);
    reader->flow->load->run->source_rows++;
    g_autoptr(GPtrArray) refusals = refusals_new();
    refusals_add(refusals, row->id, row->time, fault);
    return sender_set_aside(reader->flow, refusals, NULL, error);
}

/* Opens the row as far as its source can, and finds out whether it is to go. */
static bool open_row(Reader *reader, Row *row, bool *wanted, GError **error)
{
    const Load *load = reader->flow->load;
    Source *source = load->source;
    if (source->columns != NULL &&
        !row_split(row->raw, reader->fields, source->columns->count, error))
        return false;
    bytes_written(reader->id, reader->id->str);
    if (source->identify != NULL && !source->identify(source, row, reader->id, error))
        return false;
    row->id = (Bytes){reader->id->str, reader->id->len};
    return load->ledger == NULL || row_is_wanted(&reader->knowledge, row, wanted, error);
}

static bool spool_row(Reader *reader, Bytes raw, GError **error);

static bool take_row(void *context, Bytes raw, GError **error)
{
    Reader *reader = context;
    const Sink *sink = reader->flow->load->sink;
    if (reader->spool != NULL)
        return spool_row(reader, raw, error);
    /* A full page waits for the next row, so that the last one of a slice can be marked. */
    if (reader->page != NULL && page_weight(reader->page) >= sink->page_bytes) {
        close_page(reader);
        if (!offer_page(reader, error))
            return false;
        if (reader->page != NULL)
            return (reader->spool = scratch_open(error)) != NULL && spool_row(reader, raw, error);
    }
    if (reader->page == NULL)
        start_page(reader);

    Row row = {.raw = raw, .fields = reader->fields};
    bool wanted = true;
    if (!open_row(reader, &row, &wanted, error))
        return false;
    if (!wanted)
        return true;
    Fault fault = sink->add_row(sink, reader->page, &row);
    if (fault.reason != NULL)
        return refuse_row(reader, &row, fault, error);
    page_end_row(reader->page, &row);
    return true;
}

/* Hands over the page that found no room, then the rows that came after it. */
static bool replay_spool(Reader *reader, GError **error)
{
    g_autoptr(FILE) spool = g_steal_pointer(&reader->spool);
    g_autoptr(GString) raw = g_string_new(NULL);
    reader->patience = INT64_MAX;
    if (!offer_page(reader, error))
        return false;
    if (fflush(spool) != 0 || fseek(spool, 0, SEEK_SET) != 0)
        return scratch_failed(error);
    for (size_t size; reader->spooled > 0; reader->spooled -= sizeof size + size) {
        if (fread(&size, sizeof size, 1, spool) != 1 ||
            fread(g_string_set_size(raw, size)->str, 1, size, spool) != size)
            return scratch_failed(error);
        if (!take_row(reader, (Bytes){raw->str, size}, error))
            return false;
    }
    return true;
}

static bool spool_row(Reader *reader, Bytes raw, GError **error)
{
    if (fwrite(&raw.size, sizeof raw.size, 1, reader->spool) != 1 ||
        fwrite(raw.data, 1, raw.size, reader->spool) != raw.size)
        return scratch_failed(error);
    reader->spooled += sizeof raw.size + raw.size;
    return reader->spooled < MAX_SPOOLED || replay_spool(reader, error);
}

static bool read_slice(Reader *reader, Slice *slice, GError **error)
{
    const Load *load = reader->flow->load;
    Source *source = load->source;
    reader->patience = source->lets_go ? PATIENCE : INT64_MAX;
    if ((load->ledger != NULL &&
         !knowledge_recall(&reader->knowledge, ledger_stream(load->ledger), slice, error)) ||
        !source->read(source, slice, take_row, reader, reader->flow->stop, error) ||
        (reader->spool != NULL && !replay_spool(reader, error)))
        return false;

    if (reader->page != NULL && reader->page->count == 0)
        g_clear_pointer(&reader->page, page_free);
    if (reader->page != NULL) {
        reader->page->ends_slice = true;
        close_page(reader);
    }
    if (load->ledger != NULL)
        ledger_close_account(load->ledger, reader->account, slice);
    reader->patience = INT64_MAX;
    return reader->page == NULL || offer_page(reader, error);
}

static bool next_slice(Reader *reader, Slice **slice, GError **error)
{
    Flow *flow = reader->flow;
    const Load *load = flow->load;
    HOLD(&flow->planning);
    if (!stop_check(flow->stop, error) ||
        !load->source->next(load->source, slice, flow->stop, error))
        return false;
    reader->number = flow->slices++;
    if (*slice != NULL && load->ledger != NULL)
        reader->account = ledger_open_account(load->ledger);
    return true;
}

void reader_work(Flow *flow, void (*more)(void *context), void *context)
{
    const Columns *columns = flow->load->source->columns;
    g_autofree Bytes *fields = g_new(Bytes, columns != NULL ? columns->count : 0);
    g_autoptr(GString) id = g_string_new(NULL);
    Reader reader = {.flow = flow, .fields = fields, .id = id};
    GError *cause = NULL;
    for (bool going = true; going; more = NULL) {
        g_autoptr(Slice) slice = NULL;
        going = next_slice(&reader, &slice, &cause) && slice != NULL;
        if (going && more != NULL && !slice->last)
            more(context);
        going = going && read_slice(&reader, slice, &cause);
    }
    if (cause != NULL)
        flow_fail(flow, cause);
    knowledge_clear(&reader.knowledge);
    page_free(reader.page);
    g_clear_pointer(&reader.spool, fclose);
}
