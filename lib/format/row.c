#include "format/row.h"

static bool malformed(GError **error)
{
    return error_set(error, ERROR_FAILED, "Postgres sent a row that is not in COPY's binary form");
}

bool row_unframe(Bytes *message, bool first, GError **error)
{
    if (first) {
        Bytes header = COPY_HEADER;
        if (message->size < header.size || memcmp(message->data, header.data, header.size) != 0)
            return malformed(error);
        *message = (Bytes){message->data + header.size, message->size - header.size};
    }
    if (message->size == COPY_TRAILER.size && read_int16(message->data) == -1)
        message->size = 0;
    return true;
}

bool row_split(Bytes tuple, Bytes *fields, size_t count, GError **error)
{
    if (tuple.size < 2 || read_int16(tuple.data) != (int64_t)count)
        return malformed(error);
    Bytes rest = {tuple.data + 2, tuple.size - 2};
    for (size_t i = 0; i < count; i++) {
        if (!row_take_value(&rest, &fields[i]))
            return malformed(error);
    }
    return rest.size == 0 || malformed(error);
}
