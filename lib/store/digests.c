#include "store/digests.h"
#include "store/fence.h"

bool stream_forget_digests(Stream *stream, GError **error)
{
    return run_write(stream->run,
                     FENCED_SQL(", gone AS (DELETE FROM warehouse_ledger"
                                "  WHERE stream_id = $3 AND EXISTS (SELECT FROM run)) TABLE run",
                                stream->id),
                     (Gain){0}, error);
}
