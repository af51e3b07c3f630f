#include "transfer/pipeline.h"

#include "transfer/queue.h"

typedef struct {
    Flow flow;
    GArray *readers; /* of pthread_t; the calling thread is one more */
} Pipeline;

static void *read_too(void *flow)
{
    reader_work(flow, NULL, NULL);
    return NULL;
}

static void start_readers(void *context)
{
    Pipeline *pipeline = context;
    while (pipeline->readers->len + 1 < pipeline->flow.load->source->readers) {
        pthread_t reader = thread_start(read_too, &pipeline->flow);
        g_array_append_val(pipeline->readers, reader);
    }
}

bool pipeline_run(const Load *load, GError **error)
{
    g_autoptr(GArray) readers = g_array_new(false, false, sizeof(pthread_t));
    Pipeline pipeline = {.readers = readers};
    Flow *flow = &pipeline.flow;
    flow_init(flow, load);
    reader_work(flow, start_readers, &pipeline);
    for (guint i = 0; i < readers->len; i++)
        pthread_join(g_array_index(readers, pthread_t, i), NULL);
    flow_drain(flow);

    bool done = flow->failure != NULL
                    ? error_pass(error, &flow->failure)
                    : sender_commit(flow, error) &&
                          (load->ledger == NULL || ledger_finish(load->ledger, error));
    flow_clear(flow);
    return done;
}
