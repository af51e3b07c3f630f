#include "transfer/transfer.h"

#include "base/retry.h"
#include "destination/bigquery/load_job.h"
#include "destination/bigquery/table.h"
#include "transfer/pipeline.h"

/* A table takes 1,500 load jobs a day, failed ones included. */
enum { MAX_FRUITLESS_PASSES = 4, MAX_PASSES = 50 };

bool delivery_way(const Loader *loader, const char *via, bool manage_table, Way *way,
                  GError **error)
{
    static const char SET_STADO[] =
        "set STADO_INTEGRATION_API_URL and ECHO_STADO_INTEGRATION_TOKEN";
    if (via == NULL && loader->stado == NULL && loader->google == NULL)
        return error_set(
            error, ERROR_FAILED,
            "there is no way to BigQuery: %s to go through Stado, or " GOOGLE_NOT_CONFIGURED,
            SET_STADO);
    bool stado_serves = loader->stado != NULL && !(manage_table && loader->google != NULL);
    *way = (via != NULL ? g_str_equal(via, "stado") : stado_serves) ? WAY_STADO : WAY_GOOGLE;
    if (*way == WAY_STADO && loader->stado == NULL)
        return error_set(error, ERROR_FAILED, "the export goes through Stado: %s", SET_STADO);
    if (*way == WAY_GOOGLE && loader->google == NULL)
        return error_set(error, ERROR_FAILED,
                         "the export goes straight to Google: " GOOGLE_NOT_CONFIGURED);
    return true;
}

Stream *delivery_open_stream(const Delivery *delivery, GError **error)
{
    g_autoptr(Stream) stream = stream_open(delivery->run, delivery->stream_name, error);
    if (stream == NULL || !stream->has_pending)
        return g_steal_pointer(&stream);
    return load_job_settle(delivery->loader->google, stream, &delivery->destination.name, error)
               ? stream_open(delivery->run, delivery->stream_name, error)
               : NULL;
}

static Sink *open_sink(const Delivery *delivery, Way way, Stream *stream, Encoder *encoder,
                       GError **error)
{
    const Loader *loader = delivery->loader;
    if (way == WAY_GOOGLE)
        return load_job_sink_new(loader->google, stream, &delivery->destination, encoder,
                                 loader->load_job_rows, error);
    if (delivery->destination.manage_table)
        run_warn(delivery->run,
                 "manage_table does nothing through Stado, which can only insert rows. "
                 "Keep the table up by hand.");
    return stado_sink_new(loader->stado, delivery->run, &delivery->destination, encoder);
}

/* The table may have been replaced between two jobs, or before the one. */
static bool check_table_again(const Delivery *delivery, Stream *stream, GError **error)
{
    g_autoptr(cJSON) table =
        bigquery_table_get(delivery->loader->google, &delivery->destination, stream, error);
    return table != NULL;
}

static bool pass_over(const Delivery *delivery, GError **error)
{
    Run *run = delivery->run;
    Way way = WAY_STADO;
    g_autoptr(Stream) stream = delivery_open_stream(delivery, error);
    if (stream == NULL || !delivery_way(delivery->loader, stream->via,
                                        delivery->destination.manage_table, &way, error))
        return false;
    g_autoptr(Source) source = delivery->open_source(delivery->context, stream, error);
    if (source == NULL)
        return false;
    g_autoptr(Encoder) encoder =
        encoder_new(source->columns, way == WAY_STADO ? DIALECT_STREAM : DIALECT_LOAD,
                    delivery->loader->hash_key);
    g_autoptr(Sink) sink = open_sink(delivery, way, stream, encoder, error);
    if (sink == NULL)
        return false;

    int64_t loaded_before = run->loaded_rows;
    g_autoptr(Ledger) ledger = ledger_new(stream);
    bool done = pipeline_run(&(Load){run, source, sink, .ledger = ledger}, error);
    if (encoder_clamped(encoder) > 0)
        run_warn(
            run,
            "Infinite dates or times that were sent as the first or last that BigQuery has: %s.",
            digits(encoder_clamped(encoder)).text);
    return done && (way == WAY_STADO || run->loaded_rows == loaded_before ||
                    check_table_again(delivery, stream, error));
}

bool deliver(const Delivery *delivery, GError **error)
{
    Run *run = delivery->run;
    Retry retry = retry_within(DAY);
    for (int passes = 1, fruitless = 0;; passes++) {
        g_autoptr(GError) cause = NULL;
        int64_t before = run->loaded_rows + run->rejected_rows;
        if (pass_over(delivery, &cause))
            return true;
        int64_t settled = run->loaded_rows + run->rejected_rows;
        fruitless = settled > before ? 0 : fruitless + 1;
        if (error_is(cause, ERROR_AGAIN) && passes == MAX_PASSES)
            g_prefix_error(
                &cause,
                "%d load jobs have failed in this run, as BigQuery names only the first bad row of "
                "each. "
                "Those rows are set aside, and the next run goes on; see echo-cli export rejected. "
                "The last: ",
                passes);
        if (!error_is(cause, ERROR_AGAIN) || fruitless == MAX_FRUITLESS_PASSES ||
            passes == MAX_PASSES || (fruitless > 0 && !retry_pause(&retry, SECOND, run->stop)))
            return error_pass(error, &cause);
        run->source_rows = settled;
    }
}
