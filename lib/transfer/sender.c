#include "transfer/queue.h"

bool sender_set_aside(Flow *flow, const GPtrArray *refusals, const GError *complaint,
                      GError **error)
{
    Ledger *ledger = flow->load->ledger;
    g_autoptr(GError) limit = NULL;
    if (ledger != NULL && ledger_set_aside(ledger, refusals, &limit))
        return true;
    if (limit != NULL && !error_is(limit, ERROR_BAD_ROW))
        return error_pass(error, &limit);

    const RejectedRow *first = refusals->pdata[0];
    g_autoptr(GString) message = g_string_new(NULL);
    if (complaint != NULL)
        g_string_printf(message, "%s; ", complaint->message);
    g_autofree char *id = error_quote(first->id); /* an id can be personal data */
    if (*first->id != '\0')
        g_string_append_printf(message, "row %s", id);
    else
        g_string_append(message, "a row");
    if (first->column != NULL)
        g_string_append_printf(message, ", column %.300s", first->column);
    g_string_append_printf(message, ": %s", first->reason);
    if (refusals->len > 1)
        g_string_append_printf(message, " (and %u more)", refusals->len - 1);
    if (limit != NULL)
        g_string_append_printf(message, ". %s", limit->message);
    return error_set(error, ERROR_FAILED, "%s", message->str);
}

static bool record(Flow *flow, Page *page, bool finished, GError **error)
{
    const Load *load = flow->load;
    int64_t taken = 0;
    for (size_t i = 0; i < page->count; i++) {
        PageRow *row = &page->rows[i];
        if (row->status != STATUS_TAKEN && row->status != STATUS_STAGED)
            continue;
        taken += row->status == STATUS_TAKEN;
        if (row->status == STATUS_STAGED)
            flow->staged++;
        if (load->ledger == NULL)
            row->status = STATUS_RECORDED;
    }
    if (load->ledger != NULL)
        return ledger_record(load->ledger, page, finished, error);
    load->run->loaded_rows += taken;
    return true;
}

bool sender_commit(Flow *flow, GError **error)
{
    const Load *load = flow->load;
    Sink *sink = load->sink;
    if (flow->staged == 0)
        return true;
    if (!stop_check(flow->stop, error) ||
        (load->ledger != NULL && !ledger_seal(load->ledger, &sink->batch, error)))
        return false;

    g_autoptr(GPtrArray) refusals = refusals_new();
    g_autoptr(GError) cause = NULL;
    if (!sink->commit(sink, refusals, flow->stop, &cause)) {
        /* The sound rows of the batch are gone with it, and must be read again. */
        if (refusals->len > 0 && !sender_set_aside(flow, refusals, cause, error))
            return false;
        if (refusals->len > 0)
            cause->code = ERROR_AGAIN;
        return error_pass(error, &cause);
    }
    if (load->ledger == NULL)
        load->run->loaded_rows += flow->staged;
    else if (!ledger_confirm(load->ledger, error))
        return false;
    flow->staged = 0;
    sink->batch.full = false;
    return load->committed == NULL || load->committed(load->context, error);
}

bool sender_deliver(Flow *flow, Page *page, GError **error)
{
    Sink *sink = flow->load->sink;
    while (page->waiting > 0) {
        g_autoptr(GPtrArray) refusals = refusals_new();
        g_autoptr(GError) complaint = NULL;
        GError *cause = NULL;
        if (!stop_check(flow->stop, error))
            return false;
        bool sent = sink->send(sink, page, refusals, flow->stop, &complaint);
        if (refusals->len > 0)
            sent = sender_set_aside(flow, refusals, complaint, &cause);
        if (!sent)
            flow_fail(flow, cause != NULL ? cause : g_steal_pointer(&complaint));
        /* Whatever became of the others, the rows that were taken must be recorded. */
        if (!record(flow, page, sent && page->waiting == 0, error))
            return false;
        if (!sent)
            return stop_check(flow->stop, error);
        if (sink->batch.full && !sender_commit(flow, error))
            return false;
    }
    return true;
}
