#include "transfer/delivered.h"

#include "destination/known.h"

bool knowledge_recall(Knowledge *knowledge, Stream *stream, const Slice *slice, GError **error)
{
    knowledge_clear(knowledge);
    *knowledge = (Knowledge){stream, .present = slice->present};
    return known_recall(stream, slice->after, slice->through, &knowledge->recorded, error);
}

void knowledge_clear(Knowledge *knowledge)
{
    g_clear_pointer(&knowledge->recorded, digest_set_free);
}

bool row_standing(const Knowledge *knowledge, const Row *row, Standing *standing, GError **error)
{
    const Stream *stream = knowledge->stream;
    bool found = false;
    if (knowledge->present != NULL &&
        !digest_set_find(knowledge->present, digest_of(row->id, ANY_TIME), &found, error))
        return false;
    *standing = ROW_DELIVERED;
    if (found)
        return true;

    Instant start = export_reads_after(stream->run->export, stream->floor);
    bool passed = start != INSTANT_MIN && row->time <= start;
    /* A row that was mended by giving it a newer time is an ordinary new row. */
    const Rejection *rejection = stream_rejection(stream, row->id.data);
    *standing = ROW_SET_ASIDE;
    if (rejection != NULL && (passed || rejection->time == row->time))
        return true;

    if (!passed && knowledge->recorded != NULL &&
        !digest_set_find(knowledge->recorded, digest_of(row->id, row->time), &found, error))
        return false;
    Standing if_recorded = knowledge->present != NULL ? ROW_MISSING : ROW_DELIVERED;
    *standing = passed || found ? if_recorded : ROW_WAITING;
    return true;
}

bool row_is_wanted(const Knowledge *knowledge, const Row *row, bool *wanted, GError **error)
{
    RunKind kind = knowledge->stream->run->kind;
    if (kind == RUN_RETRY) {
        const Rejection *rejection = stream_rejection(knowledge->stream, row->id.data);
        *wanted = rejection != NULL && !rejection->in_this_run;
        return true;
    }
    Standing standing = ROW_WAITING;
    bool known = row_standing(knowledge, row, &standing, error);
    *wanted = standing == (kind == RUN_REPAIR ? ROW_MISSING : ROW_WAITING);
    return known;
}
