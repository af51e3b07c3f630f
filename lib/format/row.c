#include "format/row.h"

#define TEXT_NULL ((Bytes){"\\N", 2})

static bool malformed(GError **error)
{
    return error_set(error, ERROR_FAILED, "Postgres sent a row that is not in COPY's form");
}

bool row_unframe(Bytes *message, bool first, GError **error)
{
    Bytes header = first ? COPY_HEADER : bytes_of("");
    size_t framing = header.size + sizeof(int16_t); /* the trailer is a field count of -1 */
    if (message->size < framing || (first && memcmp(message->data, header.data, header.size) != 0))
        return malformed(error);
    *message = bytes_after(*message, framing);
    return true;
}

/* A tab within a value is escaped, so every real one ends a field, as the line feed ends the last.
 */
static bool take_text_field(Bytes *rest, Bytes *value)
{
    if (rest->size == 0)
        return false;
    const char *tab = memchr(rest->data, '\t', rest->size);
    *value = (Bytes){rest->data, tab != NULL ? (size_t)(tab - rest->data) : rest->size - 1};
    *rest = bytes_after(*rest, value->size + 1);
    if (bytes_equal(*value, TEXT_NULL))
        *value = (Bytes){0};
    return true;
}

bool row_split(RowForm form, Bytes raw, Bytes *fields, size_t count, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        bool taken = form == FORM_TEXT ? take_text_field(&raw, &fields[i])
                                       : row_take_value(&raw, &fields[i]);
        if (!taken)
            return malformed(error);
    }
    return raw.size == 0 ? true : malformed(error);
}

void row_join(RowForm form, const Bytes *fields, size_t count, GString *out)
{
    for (size_t i = 0; i < count; i++) {
        bool null = fields[i].data == NULL;
        if (form == FORM_TEXT) {
            bytes_add(out, null ? TEXT_NULL : fields[i]);
            g_string_append_c(out, i + 1 < count ? '\t' : '\n');
        } else {
            uint32_t length = htobe32(null ? UINT32_MAX : (uint32_t)fields[i].size);
            bytes_add(out, BYTES_OF(length));
            bytes_add(out, null ? bytes_of("") : fields[i]);
        }
    }
}

static void rejected_row_free(void *pointer)
{
    RejectedRow *row = pointer;
    g_free(row->key);
    g_free(row->column);
    g_free(row->reason);
    g_free(row);
}

void key_close_part(GString *key, size_t start)
{
    char length[24];
    g_snprintf(length, sizeof length, "%zu:", key->len - start);
    g_string_append_c(g_string_insert(key, (gssize)start, length), ',');
}

GPtrArray *rejected_rows_new(void)
{
    return g_ptr_array_new_with_free_func(rejected_row_free);
}

void rejected_rows_add(GPtrArray *rows, Bytes key, Instant time, Fault fault)
{
    RejectedRow row = {g_utf8_make_valid(key.data, (gssize)key.size), time, g_strdup(fault.column),
                       g_strdup(fault.reason)};
    g_ptr_array_add(rows, g_memdup2(&row, sizeof row));
}
