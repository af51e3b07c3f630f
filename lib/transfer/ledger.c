#include "transfer/ledger.h"

/* Pages that are taken this close together share one write, and the database one commit. */
#define WRITE_EVERY (20 * MILLISECOND)

enum {
    /* A load job's digests wait in memory up to here, since most soon fall under the floor. */
    MAX_HELD_BYTES = 6 << 20,
    MAX_SET_ASIDE = 100000,
};

struct Account {
    unsigned open_pages;
    bool closed;
    Instant through, horizon;
};

/* The digests of the rows that one call has settled. */
typedef struct {
    GString *digests;
    Instant earliest, latest;
} Receipt;

/* Rows that are settled, and not yet written down. */
typedef struct {
    GPtrArray *receipts;
    int64_t rows;
    cJSON *mended;
} Unwritten;

struct Ledger {
    Stream *stream;

    Monitor monitor; /* never held across a write, so that no reader waits for one */
    GQueue accounts; /* the slices that the floor has not reached, in order */
    Instant reach;   /* where the floor may go once all that is settled is written */
    bool reached_horizon;
    Unwritten unwritten;
    /* One sender at a time writes the taken rows of all. */
    bool has_writer;
    uint64_t writes_begun, writes_done;
    int64_t next_write_at; /* by uptime(); the writer's alone */

    Monitor writing;
    GError *broken; /* after a failed write, a later one could move the floor over its rows */
    int64_t sealed_rows, set_aside;
};

static void receipt_free(void *pointer)
{
    Receipt *receipt = pointer;
    g_string_free(receipt->digests, true);
    g_free(receipt);
}

static Unwritten unwritten_new(void)
{
    return (Unwritten){g_ptr_array_new_with_free_func(receipt_free), 0, cJSON_CreateArray()};
}

static void unwritten_clear(Unwritten *unwritten)
{
    g_ptr_array_unref(unwritten->receipts);
    cJSON_Delete(unwritten->mended);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unwritten, unwritten_clear)

Ledger *ledger_new(Stream *stream)
{
    Ledger *ledger = g_new(Ledger, 1);
    *ledger = (Ledger){.stream = stream,
                       .monitor = MONITOR_INIT,
                       .reach = stream->floor,
                       .unwritten = unwritten_new(),
                       .writing = MONITOR_INIT};
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    if (ledger == NULL)
        return;
    g_queue_clear_full(&ledger->accounts, g_free);
    unwritten_clear(&ledger->unwritten);
    g_clear_error(&ledger->broken);
    g_free(ledger);
}

Stream *ledger_stream(const Ledger *ledger)
{
    return ledger->stream;
}

Account *ledger_open_account(Ledger *ledger)
{
    Account *account = g_new0(Account, 1);
    HOLD(&ledger->monitor);
    g_queue_push_tail(&ledger->accounts, account);
    return account;
}

void ledger_expect(Ledger *ledger, Account *account, Page *page)
{
    HOLD(&ledger->monitor);
    account->open_pages++;
    page->account = account;
}

/* Moves the reach over the unbroken run of finished slices, and drops the digests under it. Once a
 * slice ends beyond its horizon, rows may yet appear in it, whatever later slices have seen. */
static void extend_reach(Ledger *ledger)
{
    for (Account *first; (first = g_queue_peek_head(&ledger->accounts)) != NULL && first->closed &&
                         first->open_pages == 0;) {
        if (!ledger->reached_horizon)
            ledger->reach = MAX(ledger->reach, MIN(first->through, first->horizon));
        ledger->reached_horizon |= first->horizon < first->through;
        g_free(g_queue_pop_head(&ledger->accounts));
    }
    GPtrArray *receipts = ledger->unwritten.receipts;
    for (guint i = receipts->len; i-- > 0;) {
        if (((const Receipt *)receipts->pdata[i])->latest <= ledger->reach)
            g_ptr_array_remove_index_fast(receipts, i);
    }
}

void ledger_close_account(Ledger *ledger, Account *account, const Slice *slice)
{
    HOLD(&ledger->monitor);
    account->through = slice->through;
    account->horizon = slice->horizon;
    account->closed = true;
    extend_reach(ledger);
}

/* Moves the page's newly settled rows into `unwritten`. Returns the fate that they had, or
 * STATUS_WAITING if there were none. */
static RowStatus collect(Ledger *ledger, Page *page, bool finished)
{
    Receipt *receipt = g_new(Receipt, 1);
    *receipt = (Receipt){g_string_new(NULL), INSTANT_MAX, INSTANT_EARLIEST};
    g_autoptr(GPtrArray) mended = g_ptr_array_new_with_free_func(g_free);
    RowStatus fate = STATUS_WAITING;
    bool any_rejected = g_hash_table_size(ledger->stream->rejected) > 0;
    for (size_t i = 0; i < page->count; i++) {
        PageRow *row = &page->rows[i];
        if (row->status != STATUS_TAKEN && row->status != STATUS_STAGED)
            continue;
        fate = row->status;
        row->status = STATUS_RECORDED;
        Bytes id = page_id(page, i);
        Digest digest = digest_of(id, row->time);
        bytes_append(receipt->digests, (const char *)&digest, sizeof digest);
        receipt->earliest = MIN(receipt->earliest, row->time);
        receipt->latest = MAX(receipt->latest, row->time);
        g_autofree char *text = any_rejected ? g_strndup(id.data, id.size) : NULL;
        if (stream_rejection(ledger->stream, text) != NULL)
            g_ptr_array_add(mended, g_steal_pointer(&text));
    }

    HOLD(&ledger->monitor);
    ledger->unwritten.rows += (int64_t)(receipt->digests->len / sizeof(Digest));
    g_ptr_array_add(ledger->unwritten.receipts, receipt);
    for (guint i = 0; i < mended->len; i++)
        cJSON_AddItemToArray(ledger->unwritten.mended, cJSON_CreateString(mended->pdata[i]));
    ((Account *)page->account)->open_pages -= finished;
    extend_reach(ledger);
    return fate;
}

/* Empties the unwritten receipts into `digests`, as one entry, if they hold `at_least` bytes. */
static Entry take_entry(Ledger *ledger, size_t at_least, GString *digests)
{
    Entry entry = {.earliest = INSTANT_MAX, .latest = INSTANT_EARLIEST};
    GPtrArray *receipts = ledger->unwritten.receipts;
    size_t held = 0;
    for (guint i = 0; i < receipts->len; i++)
        held += ((const Receipt *)receipts->pdata[i])->digests->len;
    while (held >= at_least && receipts->len > 0) {
        Receipt *receipt = g_ptr_array_steal_index_fast(receipts, receipts->len - 1);
        bytes_append(digests, receipt->digests->str, receipt->digests->len);
        entry.earliest = MIN(entry.earliest, receipt->earliest);
        entry.latest = MAX(entry.latest, receipt->latest);
        receipt_free(receipt);
    }
    entry.digests = (Bytes){digests->str, digests->len};
    return entry;
}

typedef enum { WRITE_TAKEN, WRITE_OVERFLOW, WRITE_SEAL, WRITE_LAST } Occasion;

static bool write_once(Ledger *ledger, Occasion occasion, const Batch *batch, GError **error)
{
    g_autoptr(GString) digests = g_string_new(NULL);
    g_auto(Unwritten) taken = unwritten_new();
    Entry entry;
    Advance advance;
    {
        HOLD(&ledger->monitor);
        entry = take_entry(ledger, occasion == WRITE_OVERFLOW ? MAX_HELD_BYTES : 0, digests);
        if (occasion != WRITE_OVERFLOW) {
            Unwritten fresh = taken;
            taken = ledger->unwritten;
            ledger->unwritten = fresh;
        }
        ledger->writes_begun++;
        advance = (Advance){taken.rows, ledger->reach, taken.mended};
    }
    if (occasion == WRITE_TAKEN || occasion == WRITE_LAST)
        return stream_record(ledger->stream, &entry, &advance, error);
    if (digests->len > 0 && !stream_stage(ledger->stream, &entry, error))
        return false;
    ledger->sealed_rows = advance.rows;
    return occasion == WRITE_OVERFLOW ||
           stream_seal(ledger->stream, batch->id, batch->location, &advance, error);
}

static bool write_down(Ledger *ledger, Occasion occasion, const Batch *batch, GError **error)
{
    HOLD(&ledger->writing);
    if (ledger->broken == NULL && write_once(ledger, occasion, batch, &ledger->broken))
        return true;
    g_propagate_error(error, g_error_copy(ledger->broken));
    return false;
}

/* Waits until another thread has written what is collected by now, or it is this one's turn to. */
static bool must_write(Ledger *ledger)
{
    HOLD(&ledger->monitor);
    uint64_t wanted = ledger->writes_begun + 1;
    while (ledger->has_writer && ledger->writes_done < wanted)
        monitor_wait(&ledger->monitor);
    bool mine = ledger->writes_done < wanted;
    ledger->has_writer |= mine;
    return mine;
}

static bool write_for_all(Ledger *ledger, GError **error)
{
    g_usleep((gulong)MAX(ledger->next_write_at - uptime(), 0));
    ledger->next_write_at = uptime() + WRITE_EVERY;
    bool written = write_down(ledger, WRITE_TAKEN, NULL, error);
    if (!written)
        ledger->stream->run->unsure = true;
    HOLD(&ledger->monitor);
    ledger->writes_done = written ? ledger->writes_begun : ledger->writes_done;
    ledger->has_writer = false;
    monitor_wake_all(&ledger->monitor);
    return written;
}

bool ledger_record(Ledger *ledger, Page *page, bool finished, GError **error)
{
    RowStatus fate = collect(ledger, page, finished);
    if (fate == STATUS_TAKEN)
        return !must_write(ledger) || write_for_all(ledger, error);
    return fate == STATUS_WAITING || write_down(ledger, WRITE_OVERFLOW, NULL, error);
}

bool ledger_seal(Ledger *ledger, const Batch *batch, GError **error)
{
    return write_down(ledger, WRITE_SEAL, batch, error);
}

bool ledger_confirm(Ledger *ledger, GError **error)
{
    HOLD(&ledger->writing);
    return stream_confirm(ledger->stream, (Gain){.loaded = ledger->sealed_rows}, error);
}

bool ledger_finish(Ledger *ledger, GError **error)
{
    return write_down(ledger, WRITE_LAST, NULL, error);
}

bool ledger_set_aside(Ledger *ledger, const GPtrArray *refusals, GError **error)
{
    const Run *run = ledger->stream->run;
    HOLD(&ledger->writing);
    if (run->export->job != NULL)
        return error_set(error, ERROR_BAD_ROW, "Mend the row, the query or the table");
    /* The rows of a retry are on the list already. */
    if (run->kind != RUN_RETRY && run->rejected_rows + refusals->len > run->export->max_bad_rows)
        return error_set(error, ERROR_BAD_ROW,
                         "Mend the row or the table, or let runs set such rows aside by raising "
                         "max_bad_rows, now %s: echo-cli export update %s --max-bad-rows <rows>",
                         digits(run->export->max_bad_rows).text, run->export->id);
    ledger->set_aside += refusals->len;
    if (run->kind != RUN_RETRY &&
        g_hash_table_size(ledger->stream->rejected) + ledger->set_aside > MAX_SET_ASIDE)
        return error_set(error, ERROR_BAD_ROW,
                         "The export holds 100,000 rows aside already; mend them, then run "
                         "echo-cli export retry %s",
                         run->export->id);
    return stream_reject(ledger->stream, refusals, error);
}
