#include "destination/bigquery/row_index.h"

#include "base/scratch.h"

struct RowIndex {
    FILE *file;
    GString *buffer;
};

/* In the file, each is followed by the row's id. */
typedef struct {
    uint32_t size, id_size;
    Instant time;
} Record;

RowIndex *row_index_new(GError **error)
{
    FILE *file = scratch_open(error);
    return file != NULL ? g_memdup2(&(RowIndex){file, g_string_new(NULL)}, sizeof(RowIndex)) : NULL;
}

void row_index_free(RowIndex *index)
{
    if (index == NULL)
        return;
    fclose(index->file);
    g_string_free(index->buffer, true);
    g_free(index);
}

bool row_index_add(RowIndex *index, const Page *page, size_t first, size_t end, GError **error)
{
    GString *buffer = g_string_truncate(index->buffer, 0);
    for (size_t i = first; i < end; i++) {
        Bytes id = page_id(page, i);
        Record record = {(uint32_t)page_row(page, i).size, (uint32_t)id.size, page->rows[i].time};
        bytes_append(buffer, (const char *)&record, sizeof record);
        bytes_append(buffer, id.data, id.size);
    }
    return fwrite(buffer->str, 1, buffer->len, index->file) == buffer->len || scratch_failed(error);
}

/* The messages that name a position, by that position. Borrows them from `errors`. */
static GHashTable *messages_by_position(const cJSON *errors)
{
    static const char MARK[] = "row starting at position ";
    GHashTable *messages = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (const cJSON *each = cJSON_IsArray(errors) ? errors->child : NULL; each != NULL;
         each = each->next) {
        char *message = cJSON_GetStringValue(json_get(each, "message"));
        const char *mark = message != NULL ? strstr(message, MARK) : NULL;
        int64_t position = mark != NULL ? g_ascii_strtoll(mark + strlen(MARK), NULL, 10) : 0;
        if (mark != NULL)
            g_hash_table_insert(messages, g_memdup2(&position, sizeof position), message);
    }
    return messages;
}

static void blame(GPtrArray *refusals, const Record *record, const char *id, const char *message)
{
    g_autoptr(GRegex) naming = g_regex_new("[Ff]ield: ([^;.]+)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *column =
        g_regex_match(naming, message, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    g_autofree char *reason = error_quote(message);
    refusals_add(refusals, (Bytes){id, record->id_size}, record->time, (Fault){column, reason});
}

bool row_index_blame(RowIndex *index, const cJSON *errors, GPtrArray *refusals, GError **error)
{
    g_autoptr(GHashTable) messages = messages_by_position(errors);
    if (fflush(index->file) != 0 || fseek(index->file, 0, SEEK_SET) != 0)
        return scratch_failed(error);
    Record record;
    for (int64_t position = 0; refusals->len < g_hash_table_size(messages) &&
                               fread(&record, sizeof record, 1, index->file) == 1;
         position += record.size) {
        char *id = g_string_set_size(index->buffer, record.id_size)->str;
        if (fread(id, 1, record.id_size, index->file) != record.id_size)
            return scratch_failed(error);
        const char *message = g_hash_table_lookup(messages, &position);
        if (message != NULL)
            blame(refusals, &record, id, message);
    }
    return true;
}
