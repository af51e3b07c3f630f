/* A batch waits in memory, so no transaction waits for the source. While keys turn out to be new it
 * is copied straight into the table; otherwise into a temporary one, and merged from there. */
#include "destination/postgres/upsert.h"

#include "destination/postgres/trial.h"
#include "postgres/identity.h"

enum { PAGE_BYTES = 1 << 20, BATCH_BYTES = 7 << 20, BATCH_ROWS = 20000, MAX_CAUTION = 64 };
#define BATCH_AGE (5 * SECOND)
#define STAGE "pg_temp.echo_warehouse_stage"

typedef struct {
    Destination base;
    Pg *pg;
    TargetName name;
    char **pkcols;
    TargetTable *table; /* once it is found, and its key checked */
} UpsertTable;

typedef struct {
    Sink base;
    const TargetTable *table;
    bool binary;
    bool trial;   /* the merge is only planned */
    size_t width; /* of a row, in fields */
    GString *batch;
    size_t rows;
    int64_t began;
    bool looked; /* whether the table was empty is known */
    /* How many batches in a row had only new keys, and how many it takes to try a straight COPY.
     * One that fails leaves dead rows, so each failure asks for a longer streak. */
    unsigned new_streak, caution;
} Upsert;

static Fault add_row(const Sink *base, Page *page, const Row *row)
{
    const Upsert *sink = (const Upsert *)base;
    const TargetTable *table = sink->table;
    for (size_t i = 0; i < sink->width && !table->key_takes_null; i++) {
        if (table->in_key[i] && row->fields[i].data == NULL)
            return (Fault){table->columns[i],
                           "the key is NULL, so the row would be added again at every run"};
    }
    uint16_t width = htobe16((uint16_t)sink->width);
    if (sink->binary)
        bytes_add(page->body, BYTES_OF(width));
    bytes_add(page->body, row->raw);
    return (Fault){0};
}

static bool stage_page(Sink *base, Page *page, GPtrArray *rejected G_GNUC_UNUSED,
                       Stop *stop G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    Upsert *sink = (Upsert *)base;
    bytes_add(sink->batch, bytes_in(page->body));
    sink->rows += page->count;
    page_mark_all(page, STATUS_STAGED);
    base->batch.full = sink->batch->len >= BATCH_BYTES || sink->rows >= BATCH_ROWS ||
                       uptime() - sink->began >= BATCH_AGE;
    return true;
}

static bool copy_batch(const Upsert *sink, const char *relation, GError **error)
{
    Pg *pg = sink->table->pg;
    if (!target_copy_start(sink->table, relation, sink->binary, error))
        return false;
    if (sink->binary && !pg_copy_put(pg, COPY_HEADER, error))
        return false;
    if (!pg_copy_put(pg, bytes_in(sink->batch), error))
        return false;
    if (sink->binary && !pg_copy_put(pg, COPY_TRAILER, error))
        return false;
    return pg_copy_end(pg, error);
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
                    table->quoted_name, all, all, key, key, table->quoted_name, same_key, old,
                    staged, constraint);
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
        all, table->quoted_name);
    g_autofree char *any_old =
        g_strdup_printf("SELECT EXISTS (SELECT FROM " STAGE " s"
                        " WHERE EXISTS (SELECT FROM %s t WHERE %s OFFSET 0))",
                        table->quoted_name, same_key);
    g_autofree char *merge = write_merge(table, same_key);
    bool met_old = true;
    if (!pg_execute(table->pg, create, error) || !copy_batch(sink, STAGE, error))
        return false;
    /* Only a full batch has another after it, for which the streak matters. */
    if (sink->base.batch.full && !ask(table->pg, any_old, &met_old, error))
        return false;
    sink->new_streak = met_old ? 0 : sink->new_streak + 1;
    return sink->trial ? trial_plan(table->pg, merge, error) : pg_execute(table->pg, merge, error);
}

static bool store_batch(Upsert *sink, GError **error)
{
    const TargetTable *table = sink->table;
    if (!target_begin(table->pg, error))
        return false;
    if (!sink->looked) {
        g_autofree char *question =
            g_strdup_printf("SELECT NOT EXISTS (TABLE %s)", table->quoted_name);
        bool empty = false;
        if (!ask(table->pg, question, &empty, error))
            return false;
        sink->new_streak = empty;
        sink->looked = true;
    }
    if (sink->new_streak < sink->caution)
        return merge_batch(sink, error);

    g_autoptr(GError) cause = NULL;
    if (copy_batch(sink, table->quoted_name, &cause))
        return true;
    /* A key that is not new; or row-level security, under which there is no COPY. */
    if (!pg_failed_with(table->pg, "23505") && !pg_failed_with(table->pg, "0A000"))
        return error_pass(error, &cause);
    sink->new_streak = 0;
    sink->caution = MIN(2 * sink->caution, MAX_CAUTION);
    if (!pg_execute(table->pg, "ROLLBACK", error) || !target_begin(table->pg, error))
        return false;
    return merge_batch(sink, error);
}

static bool commit(Sink *base, GPtrArray *rejected G_GNUC_UNUSED, Stop *stop, GError **error)
{
    Upsert *sink = (Upsert *)base;
    if (!store_batch(sink, error) || !target_commit(sink->table->pg, stop, error))
        return false;
    g_string_truncate(sink->batch, 0);
    sink->rows = 0;
    sink->began = uptime();
    return true;
}

static void clear_upsert(Sink *base)
{
    g_string_free(((Upsert *)base)->batch, true);
}

static Upsert *upsert_new(const TargetTable *table, bool binary)
{
    Upsert *sink = g_new(Upsert, 1);
    *sink = (Upsert){.base = {.page_bytes = PAGE_BYTES,
                              .max_senders = 1,
                              .add_row = add_row,
                              .write = stage_page,
                              .commit = commit,
                              .clear = clear_upsert},
                     .table = table,
                     .binary = binary,
                     .width = g_strv_length(table->columns),
                     .batch = g_string_new(NULL),
                     .began = uptime(),
                     .caution = 1};
    return sink;
}

/* A line for each table that holds rows of $1. TRUNCATE gives it a new file. */
static const char LEAVES[] =
    "SELECT format('%s.%s=%s', relnamespace::regnamespace, quote_ident(relname), relfilenode)"
    " FROM pg_class WHERE relkind = 'r' AND oid IN"
    " (SELECT $1::oid UNION SELECT relid FROM pg_partition_tree($1::oid)) ORDER BY 1";

static void add_part(GString *identity, const char *name, const char *value)
{
    if (value != NULL)
        g_string_append_printf(identity, "\n%s=%s", name, value);
}

/* The table's oid alone is not enough: the same script gives it the same one in a new cluster. */
static bool identify(Destination *base, const TargetTable *table, GError **error)
{
    g_auto(Identity) database = {0};
    if (!identity_read(table->pg, &database, error) || !target_begin(table->pg, error))
        return false;
    g_autoptr(PGresult) leaves = pg_query(table->pg, SQL(LEAVES, table->oid), error);
    if (leaves == NULL)
        return false;
    /* A policy may hide every row from us. */
    g_autofree char *is_empty =
        g_strdup_printf("SELECT NOT row_security_active(%s::oid) AND NOT EXISTS (TABLE %s)",
                        table->oid, table->quoted_name);
    if (!ask(table->pg, is_empty, &base->empty, error))
        return false;

    GString *identity = g_string_new(table->oid);
    add_part(identity, "cluster", database.cluster);
    add_part(identity, "database", database.database);
    add_part(identity, "timeline", database.timeline);
    for (int i = 0; i < PQntuples(leaves); i++)
        g_string_append_printf(identity, "\n%s", pg_text(leaves, i, 0));
    g_free(base->identity);
    base->identity = g_string_free(identity, false);
    return pg_execute(table->pg, "ROLLBACK", error);
}

static bool inspect(Destination *base, const char *via G_GNUC_UNUSED, GError **error)
{
    UpsertTable *target = (UpsertTable *)base;
    g_autoptr(TargetTable) table = target_table_find(target->pg, target->name, error);
    if (table == NULL || !target_table_check_key(table, target->pkcols, error))
        return false;
    if (!identify(base, table, error))
        return false;
    g_free(base->name);
    base->name = g_strconcat("The target's ", table->name, NULL);
    base->types = table->types;
    base->seen = true;
    target_table_free(target->table);
    target->table = g_steal_pointer(&table);
    return true;
}

static Sink *open_sink(Destination *base, const Columns *columns, GError **error G_GNUC_UNUSED)
{
    return &upsert_new(((UpsertTable *)base)->table, columns->form == FORM_BINARY)->base;
}

/* Staging an empty batch and planning its merge takes every right that a run needs. */
static void check(Destination *base, const Columns *columns G_GNUC_UNUSED)
{
    const UpsertTable *target = (const UpsertTable *)base;
    if (target->table == NULL)
        return;
    g_autoptr(Sink) sink = &upsert_new(target->table, false)->base;
    ((Upsert *)sink)->trial = true;
    g_autoptr(GError) cause = NULL;
    if (target_begin(target->pg, &cause) && merge_batch((Upsert *)sink, &cause) &&
        trial_check_required(target->table, &cause))
        task_note(base->task, "table", FINDING_OK, "%s has its key, and can be written",
                  target->table->name);
    else
        task_note_failure(base->task, "table", &cause);
    pg_reset(target->pg);
}

static void clear_table(Destination *base)
{
    target_table_free(((UpsertTable *)base)->table);
}

Destination *upsert_destination_new(Task *task, Pg *pg, TargetName name, char **pkcols)
{
    UpsertTable *target = g_new(UpsertTable, 1);
    *target = (UpsertTable){.base = {.task = task,
                                     .form = FORM_TEXT,
                                     .inspect = inspect,
                                     .open = open_sink,
                                     .check = check,
                                     .clear = clear_table},
                            .pg = pg,
                            .name = name,
                            .pkcols = pkcols};
    return &target->base;
}
