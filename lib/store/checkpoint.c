#include "store/checkpoint.h"

#include "store/fence.h"
#include "store/store.h"

/* In the writes below, $3 is the stream's id and $4 its state. */
#define OF_STREAM " stream_id = $3 AND EXISTS (SELECT FROM run)"
#define SAVE_STATE                                                                         \
    " UPDATE warehouse_streams SET state = $4 WHERE id = $3 AND EXISTS (SELECT FROM run) " \
    "RETURNING 1"

/* Adds the entry in $5 to $8, unless it is empty. $9 says whether it is pending. */
#define ADD_ENTRY                                                                     \
    ", entry AS (INSERT INTO warehouse_ledger SELECT $5, $3, $6, $7, $8, $9 FROM run" \
    "  WHERE $8::bytea IS NOT NULL ON CONFLICT DO NOTHING)"

/* Ends a statement by applying its CTE `advance(floor, via, mended, earlier)`. `via` is NULL for no
 * rows, and `earlier` counts rows that an earlier run delivered without knowing it. */
#define ADVANCE                                                                                      \
    ", passed AS (DELETE FROM warehouse_ledger"                                                      \
    "  WHERE stream_id = $3 AND latest <= (SELECT floor FROM advance)),"                             \
    " mended AS (DELETE FROM warehouse_rejected WHERE export_id = (SELECT export_id FROM run)"       \
    "  AND row_id = ANY (ARRAY(SELECT jsonb_array_elements_text(mended) FROM advance))),"            \
    " export AS (UPDATE warehouse_exports e"                                                         \
    "  SET via = coalesce(e.via, a.via), rows_loaded = rows_loaded + earlier FROM run, advance a"    \
    "  WHERE id = export_id AND a.via IS NOT NULL AND (e.via IS NULL OR earlier > 0))"               \
    "UPDATE warehouse_streams SET state = $4, floor = greatest(floor, (SELECT floor FROM advance))," \
    " delivered = delivered OR (SELECT via FROM advance) IS NOT NULL"                                \
    " WHERE id = $3 AND EXISTS (SELECT FROM run) RETURNING 1"

enum { DIGESTS_PER_FETCH = 128 << 10 };

static bool read_rejected(Stream *stream, GError **error)
{
    g_autoptr(PGresult) rows =
        run_query(stream->run,
                  SQL("SELECT row_id, row_time, rejected_at >= $2 FROM warehouse_rejected"
                      " WHERE export_id = $1",
                      stream->run->export->id, instant_text(stream->run->started_at).text),
                  error);
    for (int i = 0; i < PQntuples(rows); i++) {
        Rejection rejection = {pg_integer(rows, i, 1, 0), pg_flag(rows, i, 2)};
        g_hash_table_insert(stream->rejected, g_strdup(pg_text(rows, i, 0)),
                            g_memdup2(&rejection, sizeof rejection));
    }
    return rows != NULL;
}

Stream *stream_open(Run *run, const char *name, GError **error)
{
    g_autoptr(PGresult) row = run_query(
        run,
        SQL("WITH old AS (SELECT * FROM warehouse_streams WHERE export_id = $1 AND name = $2),"
            " new AS (INSERT INTO warehouse_streams (export_id, name) SELECT $1, $2"
            "  WHERE NOT EXISTS (SELECT FROM old) RETURNING *)"
            "SELECT s.id::text, s.floor, l.latest, s.delivered, l.pending OR j.job_id IS NOT NULL,"
            " j.job_id, j.location, j.row_count, j.sealed_at, s.state::text,"
            " EXISTS (SELECT FROM warehouse_rejected WHERE export_id = $1),"
            " (SELECT via FROM warehouse_exports WHERE id = $1), l.digests"
            " FROM (TABLE old UNION ALL TABLE new) s"
            " LEFT JOIN warehouse_load_jobs j ON j.stream_id = s.id,"
            " LATERAL (SELECT max(latest) AS latest, bool_or(pending) AS pending,"
            "  sum(length(digests) / 16) AS digests"
            "  FROM warehouse_ledger WHERE stream_id = s.id) l",
            run->export->id, name),
        error);
    if (row == NULL)
        return NULL;
    g_autoptr(Stream) stream = g_new(Stream, 1);
    *stream = (Stream){
        .run = run,
        .id = g_strdup(pg_text(row, 0, 0)),
        .floor = pg_integer(row, 0, 1, INSTANT_MIN),
        .latest_digest = pg_integer(row, 0, 2, INSTANT_MIN),
        .delivered = pg_flag(row, 0, 3),
        .via = g_strdup(pg_text(row, 0, 11)),
        .digests = pg_integer(row, 0, 12, 0),
        .has_pending = pg_flag(row, 0, 4),
        .pending = {g_strdup(pg_text(row, 0, 5)), g_strdup(pg_text(row, 0, 6)),
                    pg_integer(row, 0, 7, 0), pg_integer(row, 0, 8, 0)},
        .rejected = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .monitor = MONITOR_INIT,
        .state = store_json(row, 0, 9),
    };
    return !pg_flag(row, 0, 10) || read_rejected(stream, error) ? g_steal_pointer(&stream) : NULL;
}

void stream_free(Stream *stream)
{
    if (stream == NULL)
        return;
    g_free(stream->id);
    g_free(stream->via);
    g_free(stream->pending.id);
    g_free(stream->pending.location);
    g_hash_table_unref(stream->rejected);
    cJSON_Delete(stream->state);
    g_free(stream);
}

const Rejection *stream_rejection(const Stream *stream, const char *id)
{
    if (g_hash_table_size(stream->rejected) == 0)
        return NULL;
    g_autofree char *as_stored = g_utf8_validate(id, -1, NULL) ? NULL : g_utf8_make_valid(id, -1);
    return g_hash_table_lookup(stream->rejected, as_stored != NULL ? as_stored : id);
}

cJSON *stream_recall(Stream *stream, const char *key)
{
    HOLD(&stream->monitor);
    return cJSON_Duplicate(json_get(stream->state, key), true);
}

void stream_remember(Stream *stream, const char *key, cJSON *value)
{
    HOLD(&stream->monitor);
    json_set(stream->state, key, value);
}

Instant stream_recall_time(Stream *stream, const char *key)
{
    HOLD(&stream->monitor);
    return json_integer(stream->state, key, INSTANT_MIN);
}

void stream_remember_time(Stream *stream, const char *key, Instant time)
{
    HOLD(&stream->monitor);
    json_set_integer(stream->state, key, time);
}

static bool fetch_digests(Stream *stream, const char *ids, const DigestReader *reader,
                          GError **error)
{
    g_autoptr(PGresult) entries =
        run_query(stream->run,
                  SQL("SELECT digests FROM warehouse_ledger"
                      " WHERE id = ANY (string_to_array($1, ',')::uuid[])",
                      ids),
                  error);
    bool going = entries != NULL;
    for (int i = 0; going && i < PQntuples(entries); i++) {
        Bytes digests = {PQgetvalue(entries, i, 0), (size_t)PQgetlength(entries, i, 0)};
        going = reader->add(reader->context, digests, error);
    }
    return going;
}

bool stream_read_digests(Stream *stream, Instant after, Instant through, const DigestReader *reader,
                         GError **error)
{
    if (after >= stream->latest_digest)
        return true;
    g_autoptr(PGresult) groups = run_query(
        stream->run,
        SQL("SELECT string_agg(id::text, ','), max(max(total)) OVER () FROM"
            " (SELECT id, sum(length(digests) / 16) OVER (ORDER BY id) AS total"
            "  FROM warehouse_ledger"
            "  WHERE stream_id = $1 AND latest > $2 AND earliest <= $3 AND NOT pending) entries"
            " GROUP BY total / $4",
            stream->id, instant_text(after).text, instant_text(through).text,
            digits(DIGESTS_PER_FETCH).text),
        error);
    if (groups == NULL || PQntuples(groups) == 0)
        return groups != NULL;
    bool going = reader->expect(reader->context, (size_t)pg_integer(groups, 0, 1, 0), error);
    for (int i = 0; going && i < PQntuples(groups); i++)
        going = fetch_digests(stream, pg_text(groups, i, 0), reader, error);
    return going;
}

static char *print_state(Stream *stream)
{
    HOLD(&stream->monitor);
    return json_print(stream->state);
}

#define STREAM_SQL(text, ...) FENCED_SQL(text, NULL, NULL, __VA_ARGS__)

static bool stream_write(Stream *stream, Statement *statement, Gain gain, GError **error)
{
    g_autofree char *state = print_state(stream);
    stream->delivered = stream->delivered || gain.loaded > 0;
    statement->parameters[2] = stream->id;
    statement->parameters[3] = state;
    return run_write(stream->run, statement, gain, error);
}

#define ENTRY_SQL(text, ...) STREAM_SQL(text, NULL, NULL, NULL, NULL, __VA_ARGS__)

static bool write_entry(Stream *stream, Statement *statement, const Entry *entry, Gain gain,
                        GError **error)
{
    g_autofree char *id = g_uuid_string_random(); /* makes a repeat of this write harmless */
    InstantText earliest = instant_text(entry->earliest), latest = instant_text(entry->latest);
    statement->parameters[4] = id;
    statement->parameters[5] = earliest.text;
    statement->parameters[6] = latest.text;
    statement->parameters[7] = entry->digests.size > 0 ? entry->digests.data : NULL;
    statement->binary_sizes[7] = (int)entry->digests.size;
    return stream_write(stream, statement, gain, error);
}

bool stream_save(Stream *stream, GError **error)
{
    return stream_write(stream, STREAM_SQL(SAVE_STATE, NULL), (Gain){0}, error);
}

bool stream_record(Stream *stream, const Entry *entry, const Advance *advance, GError **error)
{
    g_autofree char *mended = json_print(advance->mended);
    return write_entry(
        stream,
        ENTRY_SQL(ADD_ENTRY ", advance (floor, via, mended, earlier) AS"
                            " (SELECT $10::timestamptz, $11::text, $12::jsonb, 0 FROM run)" ADVANCE,
                  "false", instant_text(advance->floor).text, advance->rows > 0 ? "stado" : NULL,
                  mended),
        entry, (Gain){.loaded = advance->rows}, error);
}

bool stream_stage(Stream *stream, const Entry *entry, GError **error)
{
    return write_entry(stream, ENTRY_SQL(ADD_ENTRY SAVE_STATE, "true"), entry, (Gain){0}, error);
}

bool stream_seal(Stream *stream, const char *job_id, const char *location, const Advance *advance,
                 GError **error)
{
    g_autofree char *mended = json_print(advance->mended);
    return stream_write(stream,
                        STREAM_SQL(", job AS (INSERT INTO warehouse_load_jobs"
                                   " SELECT $3, $5, $6, $7, $8, $9 FROM run"
                                   " ON CONFLICT DO NOTHING)" SAVE_STATE,
                                   job_id, location, digits(advance->rows).text,
                                   instant_text(advance->floor).text, mended),
                        (Gain){0}, error);
}

bool stream_confirm(Stream *stream, Gain gain, GError **error)
{
    return stream_write(
        stream,
        STREAM_SQL(", advance (floor, via, mended, earlier) AS (DELETE FROM warehouse_load_jobs"
                   "  WHERE" OF_STREAM " RETURNING floor, 'google'::text, mended, $5::int8),"
                   " kept AS (UPDATE warehouse_ledger SET pending = false WHERE stream_id = $3"
                   "  AND pending AND latest > (SELECT floor FROM advance))" ADVANCE,
                   digits(gain.resumed).text),
        gain, error);
}

bool stream_drop_pending(Stream *stream, GError **error)
{
    return stream_write(
        stream,
        STREAM_SQL(", job AS (DELETE FROM warehouse_load_jobs WHERE" OF_STREAM "),"
                   " staged AS (DELETE FROM warehouse_ledger WHERE pending AND" OF_STREAM
                   ")" SAVE_STATE,
                   NULL),
        (Gain){0}, error);
}

bool stream_reject(Stream *stream, const GPtrArray *refusals, GError **error)
{
    g_autoptr(cJSON) rows = cJSON_CreateArray();
    for (guint i = 0; i < refusals->len; i++) {
        const RejectedRow *refusal = refusals->pdata[i];
        g_autofree char *id = g_utf8_make_valid(refusal->id, -1);
        g_autofree char *reason = run_storable(stream->run, refusal->reason, true);
        cJSON *row = cJSON_CreateObject();
        cJSON_AddStringToObject(row, "row_id", id);
        cJSON_AddStringToObject(row, "row_time", instant_text(refusal->time).text);
        cJSON_AddStringToObject(row, "column_name", refusal->column);
        cJSON_AddStringToObject(row, "reason", reason);
        cJSON_AddItemToArray(rows, row);
    }
    g_autofree char *text = json_print(rows);
    return run_write(
        stream->run,
        FENCED_SQL(
            ", added AS (INSERT INTO warehouse_rejected"
            "  SELECT DISTINCT ON (row_id) run.export_id, row_id, row_time, column_name, reason"
            "  FROM run, jsonb_populate_recordset(NULL::warehouse_rejected, $3)"
            "  ON CONFLICT (export_id, row_id) DO UPDATE SET row_time = excluded.row_time,"
            "   column_name = excluded.column_name, reason = excluded.reason,"
            "   rejected_at = now())"
            "TABLE run",
            text),
        (Gain){.rejected = refusals->len}, error);
}

bool stream_forget_rejected(Stream *stream, const cJSON *ids, GError **error)
{
    Entry nothing = {0};
    return stream_record(stream, &nothing, &(Advance){.floor = INSTANT_MIN, .mended = ids}, error);
}
