#include "destination/files/writer.h"

#include <errno.h>
#include <unistd.h>

Output *output_new(const char *path)
{
    Output *output = g_new(Output, 1);
    *output = (Output){g_strdup(path), .descriptor = -1};
    return output;
}

void output_free(Output *output)
{
    if (output == NULL)
        return;
    if (output->descriptor >= 0)
        close(output->descriptor);
    g_free(output->path);
    g_free(output);
}

bool writer_failed(const char *path, GError **error)
{
    const char *cause = g_strerror(errno);
    g_autofree char *quote = error_quote(path);
    return error_set(error, ERROR_FAILED, "cannot write %s: %s", quote, cause);
}

bool writer_write(const Writer *writer, Output *output, Bytes bytes, GError **error)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = write(output->descriptor, bytes.data + done, bytes.size - done);
        if (written < 0)
            return writer_failed(output->path, error);
        done += (size_t)written;
    }
    output->size += (int64_t)bytes.size;
    if (writer->wrote != NULL)
        writer->wrote(output, bytes.size);
    return true;
}

void writer_init(Writer *writer, Task *task)
{
    writer->task = task;
    writer->crew.monitor = MONITOR_INIT;
    writer->crew.stop = stop_new(task->stop);
}

static Output *next_output(Writer *writer)
{
    HOLD(&writer->crew.monitor);
    while (stop_check(writer->crew.stop, NULL)) {
        if (writer->crew.waiting.length > 0) {
            writer->crew.busy++;
            return g_queue_pop_head(&writer->crew.waiting);
        }
        monitor_wait(&writer->crew.monitor);
    }
    return NULL;
}

static void *finish_outputs(void *argument)
{
    Writer *writer = argument;
    for (Output *output; (output = next_output(writer)) != NULL;) {
        g_autoptr(GError) cause = NULL;
        bool finished = writer->finish(writer, output, writer->crew.stop, &cause);
        output_free(output);
        HOLD(&writer->crew.monitor);
        if (!finished && writer->crew.failure == NULL)
            writer->crew.failure = g_steal_pointer(&cause);
        writer->crew.busy--;
        monitor_wake_all(&writer->crew.monitor);
    }
    return NULL;
}

/* Needs the monitor. Waits until fewer than `bound` outputs are unfinished. */
static bool await_fewer(Writer *writer, unsigned bound, GError **error)
{
    while (stop_check(writer->crew.stop, error)) {
        if (writer->crew.failure != NULL) {
            g_propagate_error(error, g_error_copy(writer->crew.failure));
            return false;
        }
        if (writer->crew.busy + writer->crew.waiting.length < bound)
            return true;
        monitor_wait_for(&writer->crew.monitor, STOP_POLL);
    }
    return false;
}

bool writer_hand_over(Writer *writer, Output *output, GError **error)
{
    const unsigned most = G_N_ELEMENTS(writer->crew.threads);
    HOLD(&writer->crew.monitor);
    if (!await_fewer(writer, 2 * most, error)) {
        output_free(output);
        return false;
    }
    g_queue_push_tail(&writer->crew.waiting, output);
    if (writer->crew.hired < MIN(most, writer->crew.busy + writer->crew.waiting.length))
        writer->crew.threads[writer->crew.hired++] = thread_start(finish_outputs, writer);
    monitor_wake_all(&writer->crew.monitor);
    return true;
}

bool writer_drain(Writer *writer, GError **error)
{
    HOLD(&writer->crew.monitor);
    return await_fewer(writer, 1, error);
}

void writer_free(Writer *writer)
{
    if (writer == NULL)
        return;
    {
        HOLD(&writer->crew.monitor);
        stop_request(writer->crew.stop, "the publishing has ended", 0);
        monitor_wake_all(&writer->crew.monitor);
    }
    for (unsigned i = 0; i < writer->crew.hired; i++)
        pthread_join(writer->crew.threads[i], NULL);
    g_queue_clear_full(&writer->crew.waiting, (GDestroyNotify)output_free);
    g_clear_error(&writer->crew.failure);
    stop_free(writer->crew.stop);
    writer->free(writer);
}
