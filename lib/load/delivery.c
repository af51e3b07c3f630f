#include "load/delivery.h"

#include "load/pipeline.h"

enum { MOST_PASSES = 3 };

static bool pass_over(const Delivery *delivery, GError **error)
{
    Run *run = delivery->run;
    const Loader *loader = delivery->loader;
    if (loader->stado == NULL)
        return error_set(error, ERROR_FAILED,
                         "set STADO_INTEGRATION_API_URL and ECHO_STADO_INTEGRATION_TOKEN");
    g_autoptr(Stream) stream = stream_open(run, delivery->stream_name, error);
    g_autoptr(Source) source =
        stream != NULL ? delivery->open_source(delivery->context, stream, error) : NULL;
    if (source == NULL)
        return false;
    g_autoptr(Encoder) encoder = encoder_new(source->columns, DIALECT_STREAM, loader->hash_key);
    g_autoptr(Sink) sink = stado_sink_new(loader->stado, run, &delivery->destination, encoder);
    g_autoptr(Ledger) ledger = ledger_new(stream);
    return pipeline_run(&(Load){run, source, sink, .ledger = ledger}, error);
}

bool deliver(const Delivery *delivery, GError **error)
{
    for (int pass = 1;; pass++) {
        g_autoptr(GError) cause = NULL;
        if (pass_over(delivery, &cause))
            return true;
        if (!error_is(cause, ERROR_AGAIN) || pass == MOST_PASSES)
            return error_pass(error, &cause);
        delivery->run->source_rows = delivery->run->loaded_rows + delivery->run->rejected_rows;
    }
}
