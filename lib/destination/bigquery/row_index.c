#include "destination/bigquery/row_index.h"

/* In a record of the spool, each is followed by the row's key. */
typedef struct {
    uint32_t size, key_size;
    Instant time;
} Entry;

bool row_index_add(Spool *index, const Page *page, size_t first, size_t end, GError **error)
{
    g_autoptr(GString) record = g_string_sized_new(page->keys->len + page->count * sizeof(Entry));
    for (size_t i = first; i < end; i++) {
        Bytes key = page_key(page, i);
        Entry entry = {(uint32_t)page_row(page, i).size, (uint32_t)key.size, page->rows[i].time};
        bytes_add(record, BYTES_OF(entry));
        bytes_add(record, key);
    }
    return spool_add(index, (Bytes[]){bytes_in(record)}, 1, error);
}

typedef struct {
    GHashTable *messages; /* that name a position, by that position */
    GPtrArray *rejected;
    int64_t position;
} Search;

static void blame(GPtrArray *rejected, Bytes key, Instant time, const char *message)
{
    g_autoptr(GRegex) naming = g_regex_new("[Ff]ield: ([^;.]+)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *column =
        g_regex_match(naming, message, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    g_autofree char *reason = error_quote(message);
    rejected_rows_add(rejected, key, time, (Fault){column, reason});
}

static bool search_record(void *context, Bytes record, GError **error G_GNUC_UNUSED)
{
    Search *search = context;
    for (Entry entry; record.size > 0;
         record = bytes_after(record, sizeof entry + entry.key_size)) {
        memcpy(&entry, record.data, sizeof entry);
        const char *message = g_hash_table_lookup(search->messages, &search->position);
        if (message != NULL)
            blame(search->rejected, (Bytes){record.data + sizeof entry, entry.key_size}, entry.time,
                  message);
        search->position += entry.size;
    }
    return true;
}

bool row_index_blame(Spool *index, const cJSON *errors, GPtrArray *rejected, GError **error)
{
    static const char MARK[] = "row starting at position ";
    g_autoptr(GHashTable) messages =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (const cJSON *each = cJSON_IsArray(errors) ? errors->child : NULL; each != NULL;
         each = each->next) {
        char *message = cJSON_GetStringValue(json_get(each, "message"));
        const char *mark = message != NULL ? strstr(message, MARK) : NULL;
        if (mark == NULL)
            continue;
        int64_t position = g_ascii_strtoll(mark + strlen(MARK), NULL, 10);
        g_hash_table_insert(messages, g_memdup2(&position, sizeof position), message);
    }
    return spool_drain(index, search_record, &(Search){messages, rejected, 0}, error);
}
