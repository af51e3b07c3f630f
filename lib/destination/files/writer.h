/* Where published files go. A writer's own struct starts with a Writer. Its files are written by
 * one thread, and finished by several side by side. */
#pragma once
#include "base/bytes.h"
#include "base/task.h"

typedef struct {
    char *path; /* under the destination */
    int descriptor;
    int64_t size;
    size_t number; /* for the writer's own use */
} Output;

/* Copies `path`. */
Output *output_new(const char *path);
/* Closes it too. Accepts NULL. */
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

typedef struct Writer Writer;
struct Writer {
    Task *task; /* its files and bytes move as readers can see them */

    /* Sets the descriptor of a file that no reader can see yet. */
    bool (*create)(Writer *writer, Output *output, GError **error);
    /* Optional. Called after each write, which was of the output's last `size` bytes. */
    void (*wrote)(const Output *output, size_t size);
    /* The output is whole. Called by several threads at once. */
    bool (*finish)(Writer *writer, const Output *output, Stop *stop, GError **error);
    /* Optional. Every output so far is finished. */
    bool (*publish)(Writer *writer, GError **error);
    /* Discards what is not published, and frees what the writer's own struct points to. */
    void (*clear)(Writer *writer);

    /* writer.c's own. */
    GThreadPool *finishers;
    Stop *stop;
    Monitor monitor;
    unsigned unfinished;
    GError *failure;
};

/* Fills in what is common to all. Borrows `task`. */
void writer_init(Writer *writer, Task *task);
/* Waits for the threads first. Accepts NULL. */
void writer_free(Writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_free)

/* Appends to an output that the writer has created. */
MUST_CHECK bool writer_write(const Writer *writer, Output *output, Bytes bytes, GError **error);
/* Takes `output`, and has a thread finish it. Fails if an earlier one has. */
MUST_CHECK bool writer_hand_over(Writer *writer, Output *output, GError **error);
/* Waits until all that was handed over is finished. */
MUST_CHECK bool writer_drain(Writer *writer, GError **error);
/* An error about `path` from errno. Always returns false. */
bool writer_failed(const char *path, GError **error);
