/* A batch waits in memory, so no transaction waits for the source. While keys turn out to be new it
 * is copied straight into the table; otherwise into a temporary one, and merged from there. */
#include "destination/postgres/upsert.h"

enum { PAGE_BYTES = 1 << 20, BATCH_BYTES = 7 << 20, BATCH_ROWS = 20000, MAX_CAUTION = 64 };
#define BATCH_AGE (5 * SECOND)
#define STAGE "pg_temp.echo_warehouse_stage"

typedef struct {
    Sink base;
    const TargetTable *table;
    bool binary;
    size_t key_end; /* one past the last column that must not be NULL */
    GString *batch;
    size_t rows;
    int64_t began;
    Instant newest, whole; /* the time of the last row, and the one before that time */
    bool looked;           /* whether the table was empty is known */
    /* A straight COPY that fails leaves dead rows, so each failure asks for a longer streak. */
    unsigned new_streak, caution;
} Upsert;

/* Takes the first field off a tuple's fields or a line, and says whether it is NULL. */
static bool take_null(Bytes *rest, bool binary)
{
    Bytes value = {0};
    if (binary)
        return row_take_value(rest, &value) && value.data == NULL;
    const char *tab = memchr(rest->data, '\t', rest->size);
    size_t size = tab != NULL ? (size_t)(tab + 1 - rest->data) : rest->size;
    bool null = size == 3 && memcmp(rest->data, "\\N", 2) == 0;
    *rest = (Bytes){rest->data + size, rest->size - size};
    return null;
}

static Fault add_row(const Sink *base, Page *page, const Row *row)
{
    const Upsert *sink = (const Upsert *)base;
    Bytes rest = sink->binary ? (Bytes){row->raw.data + 2, row->raw.size - 2} : row->raw;
    for (size_t i = 0; i < sink->key_end; i++) {
        if (take_null(&rest, sink->binary) && sink->table->in_key[i])
            return (Fault){sink->table->columns[i],
                           "the key is NULL, so the row would be added again at every run"};
    }
    return add_raw_row(base, page, row);
}

static void note_times(Upsert *sink, const Page *page)
{
    size_t earlier = page->count - 1;
    Instant newest = page->rows[earlier].time;
    while (earlier > 0 && page->rows[earlier].time == newest)
        earlier--;
    if (page->rows[earlier].time < newest)
        sink->whole = page->rows[earlier].time;
    else if (sink->newest < newest)
        sink->whole = sink->newest;
    sink->newest = newest;
}

static bool send_page(Sink *base, Page *page, GPtrArray *refusals G_GNUC_UNUSED,
                      Stop *stop G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    Upsert *sink = (Upsert *)base;
    bytes_append(sink->batch, page->body->str, page->body->len);
    sink->rows += page->count;
    note_times(sink, page);
    page_mark_all(page, STATUS_STAGED);
    base->batch.full = sink->batch->len >= BATCH_BYTES || sink->rows >= BATCH_ROWS ||
                       uptime() - sink->began >= BATCH_AGE;
    return true;
}

static bool copy_batch(const Upsert *sink, const char *relation, GError **error)
{
    Pg *pg = sink->table->pg;
    return target_copy_start(sink->table, relation, sink->binary, error) &&
           (!sink->binary || pg_copy_put(pg, COPY_HEADER, error)) &&
           pg_copy_put(pg, (Bytes){sink->batch->str, sink->batch->len}, error) &&
           (!sink->binary || pg_copy_put(pg, COPY_TRAILER, error)) && pg_copy_end(pg, error);
}

static bool ask(Pg *pg, const char *question, bool *answer, GError **error)
{
    g_autoptr(PGresult) result = pg_query(pg, SQL(question, NULL), error);
    *answer = result != NULL && pg_flag(result, 0, 0);
    return result != NULL;
}

/* Rows are compared as stored, which needs no = for their types. Equal ones are left out before
 * the INSERT, as even a conflict that updates nothing locks its row. OFFSET 0 keeps the look-up on
 * the key's index, where a join could read the whole table for each batch. */
static char *write_merge(const TargetTable *table, const char *same_key)
{
    g_autofree char *all = target_table_list(table, COLUMNS_ALL, "@", ", ");
    g_autofree char *key = target_table_list(table, COLUMNS_OF_KEY, "@", ", ");
    g_autofree char *old = target_table_list(table, COLUMNS_NOT_OF_KEY, "t.@", ", ");
    g_autofree char *staged = target_table_list(table, COLUMNS_NOT_OF_KEY, "s.@", ", ");
    g_autofree char *new = target_table_list(table, COLUMNS_NOT_OF_KEY, "excluded.@", ", ");
    g_autofree char *set = target_table_list(table, COLUMNS_NOT_OF_KEY, "@ = excluded.@", ", ");
    g_autofree char *constraint = pg_quote_name(table->key_name);
    GString *merge = g_string_new(NULL);
    g_string_printf(merge,
                    "INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM"
                    " (SELECT DISTINCT ON (%s) * FROM " STAGE
                    "  ORDER BY %s, echo_warehouse_place DESC OFFSET 0) s"
                    " WHERE NOT EXISTS (SELECT FROM %s t"
                    "  WHERE %s AND record_image_eq(ROW(%s), ROW(%s)) OFFSET 0)"
                    " ORDER BY echo_warehouse_place ON CONFLICT ON CONSTRAINT %s DO ",
                    table->name, all, all, key, key, table->name, same_key, old, staged,
                    constraint);
    if (*set == '\0')
        g_string_append(merge, "NOTHING");
    else
        g_string_append_printf(merge, "UPDATE SET %s WHERE NOT record_image_eq(ROW(%s), ROW(%s))",
                               set, old, new);
    return g_string_free(merge, false);
}

static bool merge_batch(Upsert *sink, GError **error)
{
    const TargetTable *table = sink->table;
    g_autofree char *all = target_table_list(table, COLUMNS_ALL, "@", ", ");
    g_autofree char *same_key = target_table_list(table, COLUMNS_OF_KEY, "t.@ = s.@", " AND ");
    g_autofree char *create = g_strdup_printf(
        "SET LOCAL work_mem = '32MB'; SET LOCAL enable_seqscan = off;"
        "CREATE TEMP TABLE " STAGE " ON COMMIT DROP AS SELECT %s FROM %s WITH NO DATA;"
        "ALTER TABLE " STAGE " ADD echo_warehouse_place int GENERATED ALWAYS AS IDENTITY",
        all, table->name);
    g_autofree char *any_old =
        g_strdup_printf("SELECT EXISTS (SELECT FROM " STAGE " s"
                        " WHERE EXISTS (SELECT FROM %s t WHERE %s OFFSET 0))",
                        table->name, same_key);
    g_autofree char *merge = write_merge(table, same_key);
    bool met_old = true;
    if (!pg_execute(table->pg, create, error) || !copy_batch(sink, STAGE, error) ||
        (sink->base.batch.full && !ask(table->pg, any_old, &met_old, error)))
        return false;
    sink->new_streak = met_old ? 0 : sink->new_streak + 1;
    return pg_execute(table->pg, merge, error);
}

static bool store_batch(Upsert *sink, GError **error)
{
    const TargetTable *table = sink->table;
    if (!target_begin(table->pg, error))
        return false;
    if (!sink->looked) {
        g_autofree char *question = g_strdup_printf("SELECT NOT EXISTS (TABLE %s)", table->name);
        bool empty = false;
        if (!ask(table->pg, question, &empty, error))
            return false;
        sink->new_streak = empty;
        sink->looked = true;
    }
    if (sink->new_streak < sink->caution)
        return merge_batch(sink, error);

    g_autoptr(GError) cause = NULL;
    if (copy_batch(sink, table->name, &cause))
        return true;
    /* A key that is not new; or row-level security, under which there is no COPY. */
    if (!g_str_equal(pg_sqlstate(table->pg), "23505") &&
        !g_str_equal(pg_sqlstate(table->pg), "0A000"))
        return error_pass(error, &cause);
    sink->new_streak = 0;
    sink->caution = MIN(2 * sink->caution, MAX_CAUTION);
    return pg_execute(table->pg, "ROLLBACK", error) && target_begin(table->pg, error) &&
           merge_batch(sink, error);
}

static bool commit(Sink *base, GPtrArray *refusals G_GNUC_UNUSED, Stop *stop, GError **error)
{
    Upsert *sink = (Upsert *)base;
    if (!store_batch(sink, error) || !target_commit(sink->table->pg, stop, error))
        return false;
    g_string_truncate(sink->batch, 0);
    sink->rows = 0;
    sink->began = uptime();
    return true;
}

static void free_upsert(Sink *base)
{
    g_string_free(((Upsert *)base)->batch, true);
    g_free(base);
}

Sink *upsert_sink_new(const TargetTable *table, bool binary)
{
    Upsert *sink = g_new(Upsert, 1);
    *sink = (Upsert){{PAGE_BYTES, .lanes = 1, .add_row = add_row, .send = send_page,
                      .commit = commit, .free = free_upsert},
                     table,
                     binary,
                     .batch = g_string_new(NULL),
                     .began = uptime(),
                     .newest = INSTANT_MIN,
                     .whole = INSTANT_MIN,
                     .caution = 1};
    for (size_t i = 0; !table->key_takes_null && table->columns[i] != NULL; i++)
        sink->key_end = table->in_key[i] ? i + 1 : sink->key_end;
    return &sink->base;
}

Instant upsert_whole_through(const Sink *sink)
{
    return ((const Upsert *)sink)->whole;
}
