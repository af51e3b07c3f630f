#include "store/checkpoint.h"

#include "store/fragments.h"
#include "store/store.h"

enum { DIGESTS_PER_FETCH = 128 << 10 };

/* The checkpoint $2 of export $1, whose address is $4. With $3, it is made if there is none. */
static const char FETCH[] =
    "WITH old AS (SELECT * FROM warehouse_checkpoints WHERE export_id = $1 AND name = $2),"
    " new AS (INSERT INTO warehouse_checkpoints (export_id, name) SELECT $1, $2"
    "  WHERE $3 AND NOT EXISTS (TABLE old) RETURNING *)"
    "SELECT c.id::text, c.floor, delivered, c.via, destination_identity, signature,"
    " to_json(source_columns) AS source_columns, to_json(key_columns) AS key_columns, time_type,"
    " time_modifier, newest_read, cleared_mark, held_mark, held_by::text, held_below, on_standby,"
    " inherited, in_doubt, clock_went_back, other_rows, to_reset, tallied, layout, recount_after,"
    " round_began::text, last_round_began::text,"
    " recounted_at, batch_id, location, b.row_count, prepared_at, l.*, t.*,"
    " EXISTS (SELECT FROM warehouse_rejected WHERE checkpoint_id = c.id) AS has_rejected,"
    " (SELECT sum(loaded_rows)::int8 FROM warehouse_checkpoints WHERE address = $4) AS loaded_there"
    " FROM (TABLE old UNION ALL TABLE new) c LEFT JOIN warehouse_batches b ON checkpoint_id = c.id"
    " CROSS JOIN LATERAL (SELECT max(latest) AS latest_digest, bool_or(pending) AS has_staged,"
    "  sum(length(digests) / 16) AS digest_count"
    "  FROM warehouse_ledger WHERE checkpoint_id = c.id) l"
    " LEFT JOIN LATERAL (SELECT day, row_count AS day_rows, key_sum,"
    "  (sum(row_count) OVER ())::int8 AS tallied_rows"
    "  FROM warehouse_tallies WHERE checkpoint_id = c.id ORDER BY day DESC LIMIT 1) t ON true";

static char *text_in(const PGresult *row, const char *column)
{
    return g_strdup(pg_text(row, 0, PQfnumber(row, column)));
}

static int64_t number_in(const PGresult *row, const char *column, int64_t if_null)
{
    return pg_integer(row, 0, PQfnumber(row, column), if_null);
}

static bool flag_in(const PGresult *row, const char *column)
{
    return pg_flag(row, 0, PQfnumber(row, column));
}

static void take_fields(Checkpoint *checkpoint, const PGresult *row)
{
    checkpoint->id = text_in(row, "id");
    checkpoint->floor = number_in(row, "floor", INSTANT_MIN);
    checkpoint->latest_digest = number_in(row, "latest_digest", INSTANT_MIN);
    checkpoint->digest_count = number_in(row, "digest_count", 0);
    checkpoint->via = text_in(row, "via");
    checkpoint->pending =
        (PendingBatch){text_in(row, "batch_id"), text_in(row, "location"),
                       number_in(row, "row_count", 0), number_in(row, "prepared_at", 0)};
    checkpoint->has_pending = flag_in(row, "has_staged") || checkpoint->pending.id != NULL;
    checkpoint->delivered = flag_in(row, "delivered");
    checkpoint->destination_identity = text_in(row, "destination_identity");
    checkpoint->source_columns = pg_strings(row, 0, PQfnumber(row, "source_columns"));
    checkpoint->time_type = text_in(row, "time_type");
    checkpoint->marks = (Marks){number_in(row, "cleared_mark", INSTANT_MIN),
                                number_in(row, "held_mark", INSTANT_MIN), text_in(row, "held_by"),
                                number_in(row, "held_below", 0), flag_in(row, "on_standby")};
    checkpoint->newest_read = number_in(row, "newest_read", INSTANT_MIN);
    checkpoint->signature = text_in(row, "signature");
    checkpoint->key_columns = pg_strings(row, 0, PQfnumber(row, "key_columns"));
    checkpoint->time_modifier = number_in(row, "time_modifier", UNKNOWN);

    checkpoint->to_reset = flag_in(row, "to_reset");
    checkpoint->inherited = flag_in(row, "inherited");
    checkpoint->in_doubt = flag_in(row, "in_doubt");
    checkpoint->clock_went_back = flag_in(row, "clock_went_back");
    checkpoint->other_rows = number_in(row, "other_rows", UNKNOWN);
    checkpoint->loaded_at_address = number_in(row, "loaded_there", 0);

    checkpoint->tallied = flag_in(row, "tallied");
    checkpoint->tallied_rows = number_in(row, "tallied_rows", 0);
    checkpoint->last_tally = (Tally){number_in(row, "day", 0), number_in(row, "day_rows", 0),
                                     number_in(row, "key_sum", 0)};
    checkpoint->layout = text_in(row, "layout");
    checkpoint->round_began = text_in(row, "round_began");
    checkpoint->last_round_began = text_in(row, "last_round_began");
    checkpoint->recount_after = number_in(row, "recount_after", INSTANT_MIN);
    checkpoint->recounted_at = number_in(row, "recounted_at", INSTANT_MIN);
}

static PGresult *query(const Checkpoint *checkpoint, const Statement *statement, GError **error)
{
    if (checkpoint->run == NULL) /* someone is waiting for an answer, even a bad one */
        return store_query(checkpoint->store, statement, error);
    return store_query_patiently(checkpoint->store, statement, checkpoint->stop, error);
}

static bool read_rejected(Checkpoint *checkpoint, GError **error)
{
    g_autoptr(PGresult) rows = query(
        checkpoint,
        SQL("SELECT row_id, row_time, rejected_at FROM warehouse_rejected WHERE checkpoint_id = $1",
            checkpoint->id),
        error);
    for (int i = 0; i < PQntuples(rows); i++) {
        SetAside row = {pg_integer(rows, i, 1, 0), pg_integer(rows, i, 2, 0)};
        g_hash_table_insert(checkpoint->rejected, g_strdup(pg_text(rows, i, 0)),
                            g_memdup2(&row, sizeof row));
    }
    return rows != NULL;
}

static Checkpoint *fetch(Pool *store, const Task *task, Run *run, CheckpointKey key, GError **error)
{
    g_autoptr(Checkpoint) checkpoint = g_new(Checkpoint, 1);
    *checkpoint =
        (Checkpoint){.origin = key.origin,
                     .address = key.address,
                     .store = store,
                     .stop = task->stop,
                     .run = run,
                     .floor = INSTANT_MIN,
                     .latest_digest = INSTANT_MIN,
                     .rejected = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                     .marks = NO_MARKS,
                     .time_modifier = UNKNOWN,
                     .other_rows = UNKNOWN,
                     .newest_read = INSTANT_MIN};
    if (key.name == NULL || task->export_id == NULL)
        return g_steal_pointer(&checkpoint);
    g_autoptr(PGresult) row = query(
        checkpoint,
        SQL(FETCH, task->export_id, key.name, run != NULL ? "true" : "false", key.address), error);
    if (row == NULL)
        return NULL;
    if (PQntuples(row) == 0)
        return g_steal_pointer(&checkpoint);
    take_fields(checkpoint, row);
    if (flag_in(row, "has_rejected") && !read_rejected(checkpoint, error))
        return NULL;
    return g_steal_pointer(&checkpoint);
}

Checkpoint *checkpoint_open(Run *run, CheckpointKey key, GError **error)
{
    return fetch(run->store, run->task, run, key, error);
}

Checkpoint *checkpoint_read(Pool *store, const Task *task, CheckpointKey key, GError **error)
{
    return fetch(store, task, NULL, key, error);
}

void checkpoint_free(Checkpoint *checkpoint)
{
    if (checkpoint == NULL)
        return;
    g_free(checkpoint->id);
    g_free(checkpoint->via);
    g_hash_table_unref(checkpoint->rejected);
    g_free(checkpoint->pending.id);
    g_free(checkpoint->pending.location);
    g_free(checkpoint->destination_identity);
    g_strfreev(checkpoint->source_columns);
    g_free(checkpoint->time_type);
    g_free(checkpoint->signature);
    g_strfreev(checkpoint->key_columns);
    g_free(checkpoint->layout);
    g_free(checkpoint->round_began);
    g_free(checkpoint->last_round_began);
    g_free(checkpoint->snapshot);
    marks_clear(&checkpoint->marks);
    g_free(checkpoint);
}

const SetAside *checkpoint_find_rejected(const Checkpoint *checkpoint, Bytes key)
{
    if (g_hash_table_size(checkpoint->rejected) == 0)
        return NULL;
    g_autofree char *as_stored = g_utf8_make_valid(key.data, (gssize)key.size);
    return g_hash_table_lookup(checkpoint->rejected, as_stored);
}

/* `ids` are those of ledger entries, between commas. */
static bool fetch_digests(const Checkpoint *checkpoint, const char *ids, DigestSet *digests,
                          GError **error)
{
    g_autoptr(PGresult) entries = query(
        checkpoint,
        SQL("SELECT digests FROM warehouse_ledger WHERE id = ANY (string_to_array($1, ',')::uuid[])",
            ids),
        error);
    for (int i = 0; i < PQntuples(entries); i++) {
        Bytes rest = {PQgetvalue(entries, i, 0), (size_t)PQgetlength(entries, i, 0)};
        for (Digest digest; rest.size >= sizeof digest; rest = bytes_after(rest, sizeof digest)) {
            memcpy(&digest, rest.data, sizeof digest);
            if (!digest_set_add(digests, digest, error))
                return false;
        }
    }
    return entries != NULL;
}

bool checkpoint_read_digests(const Checkpoint *checkpoint, TimeRange range, DigestSet **digests,
                             GError **error)
{
    if (range.after >= checkpoint->latest_digest)
        return true;
    /* The entries in groups that are small enough to fetch at once, and the digests of all. */
    g_autoptr(PGresult) groups =
        query(checkpoint,
              SQL("SELECT string_agg(id::text, ','), max(max(total)) OVER () FROM"
                  " (SELECT id, sum(length(digests) / 16) OVER (ORDER BY id) AS total"
                  "  FROM warehouse_ledger WHERE checkpoint_id = $1 AND latest > $2"
                  "  AND earliest <= $3 AND NOT pending) entries GROUP BY total / $4",
                  checkpoint->id, instant_text(range.after).text, instant_text(range.through).text,
                  digits(DIGESTS_PER_FETCH).text),
              error);
    if (PQntuples(groups) == 0)
        return groups != NULL;
    *digests = digest_set_new((size_t)pg_integer(groups, 0, 1, 0), error);
    if (*digests == NULL)
        return false;
    for (int i = 0; i < PQntuples(groups); i++) {
        if (!fetch_digests(checkpoint, pg_text(groups, i, 0), *digests, error))
            return false;
    }
    return true;
}

/* The writes. The fence takes $1 and $2, and write_fenced() the checkpoint's id as $3 and its
 * fields as $4. So a statement's own arguments start at $5. */
#define WRITE_SQL(text, ...) SQL(FENCED text, NULL, NULL, NULL, NULL, __VA_ARGS__)

/* Ends every write. `more` is further assignments. */
#define FIELDS                                                                               \
    "destination_identity, source_columns, signature, key_columns, time_type,"               \
    " time_modifier, newest_read, cleared_mark, held_mark, held_by, held_below, on_standby," \
    " inherited, in_doubt, clock_went_back, other_rows, tallied, layout, recount_after,"     \
    " recounted_at, round_began, last_round_began"
#define SAVE_AND(more)                                                                                              \
    " UPDATE warehouse_checkpoints SET (" FIELDS ") = (SELECT " FIELDS                                              \
    "  FROM jsonb_populate_record(NULL::warehouse_checkpoints, $4)),"                                               \
    " origin = coalesce($4::jsonb ->> 'origin', origin), address = coalesce($4::jsonb ->> 'address', address)" more \
    " WHERE id = $3 AND EXISTS (TABLE run) RETURNING 1"
#define SAVE SAVE_AND("")

/* Applies the CTE `advance`, in which `earlier` counts rows that an earlier run delivered without
 * knowing it. An export of a source shows its one checkpoint's `via` as its own. */
#define WITH_ADVANCE ", advance (row_count, floor, resolved, via, tallies, earlier, replaces) AS "
#define ADVANCE_OTHERS                                                                      \
    ", passed AS (DELETE FROM warehouse_ledger WHERE checkpoint_id = $3 AND (latest <="     \
    "  (SELECT floor FROM advance) OR NOT pending AND (SELECT replaces FROM advance))),"    \
    " kept AS (UPDATE warehouse_ledger SET pending = false WHERE checkpoint_id = $3"        \
    "  AND pending AND latest > (SELECT floor FROM advance)),"                              \
    " resolved AS (DELETE FROM warehouse_rejected WHERE checkpoint_id = $3"                 \
    "  AND row_id = ANY (ARRAY(SELECT jsonb_array_elements_text(resolved) FROM advance)))," \
    " days AS (INSERT INTO warehouse_tallies AS old"                                        \
    "  SELECT $3, day, t.row_count, key_sum, snapshot, t.row_count"                         \
    "  FROM advance, jsonb_populate_recordset(NULL::warehouse_tallies, tallies) t"          \
    "  ON CONFLICT (checkpoint_id, day) DO UPDATE SET row_count = excluded.row_count,"      \
    "   key_sum = excluded.key_sum, snapshot = excluded.snapshot,"                          \
    "   gained_rows = old.gained_rows + greatest(excluded.row_count - old.row_count, 0)),"  \
    " export AS (UPDATE warehouse_exports e SET rows_loaded = rows_loaded + earlier,"       \
    "  via = CASE WHEN job IS NULL THEN coalesce(e.via, a.via) END FROM run, advance a"     \
    "  WHERE id = export_id AND row_count > 0 AND (job IS NULL AND e.via IS NULL OR earlier > 0))"
/* A write that is repeated may count its rows twice in loaded_rows. That only hides as many
 * uncounted ones until the next run has looked. */
#define ADVANCE_OWN                                                              \
    ", floor = greatest(floor, (SELECT floor FROM advance)),"                    \
    " loaded_rows = loaded_rows + coalesce((SELECT row_count FROM advance), 0)," \
    " delivered = delivered OR ($4::jsonb -> 'delivered')::bool"                 \
    "  OR EXISTS (SELECT FROM advance WHERE row_count > 0),"                     \
    " via = coalesce((SELECT via FROM advance WHERE row_count > 0), via)"
#define APPLY_ADVANCE ADVANCE_OTHERS SAVE_AND(ADVANCE_OWN)

/* Adds the entry that write_entry() puts in $5 to $8, unless it is empty. */
#define ENTRY_SQL(pending, text, ...)                                                        \
    WRITE_SQL(", entry AS (INSERT INTO warehouse_ledger SELECT $5, $3, $6, $7, $8, " pending \
              "  FROM run WHERE $8::bytea IS NOT NULL ON CONFLICT DO NOTHING)" text,         \
              NULL, NULL, NULL, NULL, __VA_ARGS__)

static void add_names(cJSON *fields, const char *field, char **names)
{
    if (names != NULL)
        json_set(fields, field,
                 json_from_strings((const char *const *)names, g_strv_length(names)));
}

static void add_number(cJSON *fields, const char *field, int64_t number)
{
    if (number != UNKNOWN)
        json_set_integer(fields, field, number);
}

/* Those that each write stores, by the names of their columns. */
static cJSON *fields_of(const Checkpoint *checkpoint)
{
    const Marks *marks = &checkpoint->marks;
    cJSON *fields = cJSON_CreateObject();
    cJSON_AddStringToObject(fields, "origin", checkpoint->origin);
    cJSON_AddStringToObject(fields, "address", checkpoint->address);
    cJSON_AddBoolToObject(fields, "delivered", checkpoint->delivered);
    cJSON_AddStringToObject(fields, "destination_identity", checkpoint->destination_identity);
    add_names(fields, "source_columns", checkpoint->source_columns);
    cJSON_AddStringToObject(fields, "signature", checkpoint->signature);
    add_names(fields, "key_columns", checkpoint->key_columns);
    cJSON_AddStringToObject(fields, "time_type", checkpoint->time_type);
    add_number(fields, "time_modifier", checkpoint->time_modifier);
    cJSON_AddStringToObject(fields, "newest_read", instant_text(checkpoint->newest_read).text);

    cJSON_AddStringToObject(fields, "cleared_mark", instant_text(marks->cleared).text);
    cJSON_AddStringToObject(fields, "held_mark", instant_text(marks->held).text);
    cJSON_AddStringToObject(fields, "held_by", marks->held_by);
    json_set_integer(fields, "held_below", marks->held_below);
    cJSON_AddBoolToObject(fields, "on_standby", marks->on_standby);

    cJSON_AddBoolToObject(fields, "inherited", checkpoint->inherited);
    cJSON_AddBoolToObject(fields, "in_doubt", checkpoint->in_doubt);
    cJSON_AddBoolToObject(fields, "clock_went_back", checkpoint->clock_went_back);
    add_number(fields, "other_rows", checkpoint->other_rows);
    cJSON_AddBoolToObject(fields, "tallied", checkpoint->tallied);
    cJSON_AddStringToObject(fields, "layout", checkpoint->layout);
    cJSON_AddStringToObject(fields, "recount_after", instant_text(checkpoint->recount_after).text);
    cJSON_AddStringToObject(fields, "recounted_at", instant_text(checkpoint->recounted_at).text);
    cJSON_AddStringToObject(fields, "round_began", checkpoint->round_began);
    cJSON_AddStringToObject(fields, "last_round_began", checkpoint->last_round_began);
    return fields;
}

/* The advance's tallies, as JSON rows of warehouse_tallies. The caller owns the text. */
static char *print_tallies(const Checkpoint *checkpoint, const Advance *advance)
{
    g_autoptr(cJSON) rows = cJSON_CreateArray();
    for (guint i = 0; advance->tallies != NULL && i < advance->tallies->len; i++) {
        const Tally *tally = &g_array_index(advance->tallies, Tally, i);
        cJSON *row = cJSON_CreateObject();
        cJSON_AddStringToObject(row, "day", instant_text(tally->day).text);
        cJSON_AddStringToObject(row, "row_count", digits(tally->rows).text);
        cJSON_AddStringToObject(row, "key_sum", digits(tally->key_sum).text);
        cJSON_AddStringToObject(row, "snapshot", checkpoint->snapshot);
        cJSON_AddItemToArray(rows, row);
    }
    return json_print(rows);
}

static bool write_fenced(Checkpoint *checkpoint, Statement *statement, Gain gain, GError **error)
{
    g_autoptr(cJSON) fields = fields_of(checkpoint);
    g_autofree char *text = json_print(fields);
    statement->parameters[2] = checkpoint->id;
    statement->parameters[3] = text;
    if (gain.loaded > 0)
        checkpoint->delivered = true;
    return run_write(checkpoint->run, statement, gain, error);
}

static bool write_entry(Checkpoint *checkpoint, Statement *statement, const LedgerEntry *entry,
                        Gain gain, GError **error)
{
    g_autofree char *id = g_uuid_string_random(); /* makes a repeat of this write harmless */
    InstantText earliest = instant_text(entry->earliest), latest = instant_text(entry->latest);
    statement->parameters[4] = id;
    statement->parameters[5] = earliest.text;
    statement->parameters[6] = latest.text;
    statement->parameters[7] = entry->digests.size > 0 ? entry->digests.data : NULL;
    statement->binary_sizes[7] = (int)entry->digests.size;
    return write_fenced(checkpoint, statement, gain, error);
}

bool checkpoint_record(Checkpoint *checkpoint, const LedgerEntry *entry, const Advance *advance,
                       GError **error)
{
    g_autofree char *resolved = json_print(advance->resolved);
    g_autofree char *tallies = print_tallies(checkpoint, advance);
    return write_entry(checkpoint,
                       ENTRY_SQL("false",
                                 WITH_ADVANCE
                                 "(SELECT $9::int8, $10::timestamptz, $11::jsonb,"
                                 " $12::text, $13::jsonb, 0, false FROM run)" APPLY_ADVANCE,
                                 digits(advance->rows).text, instant_text(advance->floor).text,
                                 resolved, advance->via, tallies),
                       entry, (Gain){.loaded = advance->rows}, error);
}

bool checkpoint_stage(Checkpoint *checkpoint, const LedgerEntry *entry, GError **error)
{
    return write_entry(checkpoint, ENTRY_SQL("true", SAVE, NULL), entry, (Gain){0}, error);
}

bool checkpoint_prepare(Checkpoint *checkpoint, const char *batch_id, const char *location,
                        const Advance *advance, GError **error)
{
    g_autofree char *resolved = json_print(advance->resolved);
    g_autofree char *tallies = print_tallies(checkpoint, advance);
    return write_fenced(
        checkpoint,
        WRITE_SQL(", batch AS (INSERT INTO warehouse_batches"
                  " (checkpoint_id, batch_id, location, row_count, floor, resolved, via, tallies)"
                  " SELECT $3, $5, $6, $7, $8, $9, $10, $11 FROM run ON CONFLICT DO NOTHING)" SAVE,
                  batch_id, location, digits(advance->rows).text, instant_text(advance->floor).text,
                  resolved, advance->via, tallies),
        (Gain){0}, error);
}

bool checkpoint_commit(Checkpoint *checkpoint, Gain gain, bool replace, GError **error)
{
    return write_fenced(
        checkpoint,
        WRITE_SQL(
            WITH_ADVANCE
            "(DELETE FROM warehouse_batches WHERE" OF_CHECKPOINT
            "  RETURNING row_count, floor, resolved, via, tallies, $5::int8, $6::bool)" APPLY_ADVANCE,
            digits(gain.resumed).text, replace ? "true" : "false"),
        gain, error);
}

bool checkpoint_abort(Checkpoint *checkpoint, GError **error)
{
    return write_fenced(
        checkpoint,
        WRITE_SQL(", batch AS (DELETE FROM warehouse_batches WHERE" OF_CHECKPOINT "),"
                  " staged AS (DELETE FROM warehouse_ledger WHERE pending AND" OF_CHECKPOINT
                  ")" SAVE,
                  NULL),
        (Gain){0}, error);
}

bool checkpoint_rewind(Checkpoint *checkpoint, Instant floor, GError **error)
{
    checkpoint->floor = floor;
    return write_fenced(checkpoint, WRITE_SQL(SAVE_AND(", floor = $5"), instant_text(floor).text),
                        (Gain){0}, error);
}

bool checkpoint_save(Checkpoint *checkpoint, GError **error)
{
    return write_fenced(checkpoint, WRITE_SQL(SAVE, NULL), (Gain){0}, error);
}

bool checkpoint_reject(Checkpoint *checkpoint, const GPtrArray *rows, GError **error)
{
    g_autoptr(cJSON) list = cJSON_CreateArray();
    for (guint i = 0; i < rows->len; i++) {
        const RejectedRow *row = rows->pdata[i];
        g_autofree char *reason = run_storable(checkpoint->run, row->reason, true);
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "row_id", row->key);
        cJSON_AddStringToObject(entry, "row_time", instant_text(row->time).text);
        cJSON_AddStringToObject(entry, "column_name", row->column);
        cJSON_AddStringToObject(entry, "reason", reason);
        cJSON_AddItemToArray(list, entry);
    }
    g_autofree char *text = json_print(list);
    return write_fenced(
        checkpoint,
        WRITE_SQL(", added AS (INSERT INTO warehouse_rejected"
                  "  (export_id, checkpoint_id, row_id, row_time, column_name, reason)"
                  "  SELECT DISTINCT ON (row_id) run.export_id, $3::uuid, row_id, row_time,"
                  "   column_name, reason"
                  "  FROM run, jsonb_populate_recordset(NULL::warehouse_rejected, $5)"
                  "  ON CONFLICT (checkpoint_id, row_id) DO UPDATE SET rejected_at = now(),"
                  "   row_time = excluded.row_time, column_name = excluded.column_name,"
                  "   reason = excluded.reason)" SAVE,
                  text),
        (Gain){.rejected = rows->len}, error);
}

bool checkpoint_forget_rejected(Checkpoint *checkpoint, bool *any, GError **error)
{
    InstantText start = instant_text(checkpoint->run->task->started_at);
    g_autoptr(PGresult) left = query(
        checkpoint,
        SQL("SELECT FROM warehouse_rejected WHERE checkpoint_id = $1 AND rejected_at < $2 LIMIT 1",
            checkpoint->id, start.text),
        error);
    *any = PQntuples(left) > 0;
    if (!*any)
        return left != NULL;
    return write_fenced(
        checkpoint,
        WRITE_SQL(
            ", gone AS (DELETE FROM warehouse_rejected WHERE rejected_at < $5 AND" OF_CHECKPOINT
            ")" SAVE,
            start.text),
        (Gain){0}, error);
}
