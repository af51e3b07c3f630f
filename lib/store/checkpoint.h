/* The stored side of the ledger: how far one flow of rows has come. Each write is fenced by the
 * run, durable, and safe to repeat. Any thread may call. */
#pragma once
#include "store/run.h"

/* A load job that may have reached BigQuery. */
typedef struct {
    char *id, *location;
    int64_t rows;
    Instant sealed_at;
} PendingJob;

/* A row that is set aside. */
typedef struct {
    Instant time;
    bool in_this_run;
} Rejection;

typedef struct {
    Run *run;
    char *id;
    /* As they were when the stream was opened. */
    Instant floor;         /* every row at or before it is delivered */
    Instant latest_digest; /* no row after it is */
    int64_t digests;       /* how many there are */
    char *via;             /* the export's, or NULL */
    bool has_pending;      /* an earlier try left pending rows, in `pending` if it has an id */
    PendingJob pending;
    GHashTable *rejected; /* the id of each row set aside -> its Rejection */

    atomic_bool delivered; /* some row is, by now */
    Monitor monitor;
    cJSON *state;
} Stream;

/* Makes the stream if it is new. `name` is "" for an export of a source. */
Stream *stream_open(Run *run, const char *name, GError **error);
void stream_free(Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)

/* NULL unless the row with this id was set aside when the stream was opened. */
const Rejection *stream_rejection(const Stream *stream, const char *id);

/* Small things to remember between runs. They are stored with the next write. */
cJSON *stream_recall(Stream *stream, const char *key); /* a copy for the caller, or NULL */
void stream_remember(Stream *stream, const char *key, cJSON *value); /* takes `value` */
Instant stream_recall_time(Stream *stream, const char *key); /* INSTANT_MIN if there is none */
void stream_remember_time(Stream *stream, const char *key, Instant time);
/* A write of nothing else. */
MUST_CHECK bool stream_save(Stream *stream, GError **error);

/* Calls `expect` with the number of digests that may lie in the range, then `add` with all. */
typedef struct {
    bool (*expect)(void *context, size_t count, GError **error);
    bool (*add)(void *context, Bytes digests, GError **error);
    void *context;
} DigestReader;
MUST_CHECK bool stream_read_digests(Stream *stream, Instant after, Instant through,
                                    const DigestReader *reader, GError **error);

/* The digests of some rows, and the range of their times. It may be empty. */
typedef struct {
    Bytes digests;
    Instant earliest, latest;
} Entry;

/* What holds once some rows are delivered. */
typedef struct {
    int64_t rows;
    Instant floor;
    const cJSON *mended; /* the ids among them that had been set aside */
} Advance;

/* Records rows that Stado has taken. With no rows, it only moves the floor. */
MUST_CHECK bool stream_record(Stream *stream, const Entry *entry, const Advance *advance,
                              GError **error);
/* A load job's rows are staged, and the job sealed, before its last byte is sent. */
MUST_CHECK bool stream_stage(Stream *stream, const Entry *entry, GError **error);
MUST_CHECK bool stream_seal(Stream *stream, const char *job_id, const char *location,
                            const Advance *advance, GError **error);
/* The sealed job has succeeded: its rows count as `gain`. */
MUST_CHECK bool stream_confirm(Stream *stream, Gain gain, GError **error);
/* The staged rows, sealed or not, can never arrive. */
MUST_CHECK bool stream_drop_pending(Stream *stream, GError **error);

/* A row that the destination can't hold. */
typedef struct {
    char *id;
    Instant time;
    char *column; /* NULL if unknown */
    char *reason;
} RejectedRow;

/* Sets the rows aside: `refusals` holds RejectedRow pointers. */
MUST_CHECK bool stream_reject(Stream *stream, const GPtrArray *refusals, GError **error);
/* Takes rows off the list without delivering them. */
MUST_CHECK bool stream_forget_rejected(Stream *stream, const cJSON *ids, GError **error);
