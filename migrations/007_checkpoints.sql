-- A server of 0.1.0 can't record anything once these tables have changed, so its pages in flight
-- would go again. Wait for as long as the lease of a killed server lasts, and then refuse.
DO $$
BEGIN
    FOR tenth IN 1..210 LOOP
        EXIT WHEN NOT EXISTS (SELECT FROM warehouse_runs
                              WHERE outcome = 'running' AND lease_until > clock_timestamp());
        PERFORM pg_sleep(0.1);
    END LOOP;
    LOCK warehouse_exports, warehouse_runs IN EXCLUSIVE MODE;
    IF EXISTS (SELECT FROM warehouse_runs
               WHERE outcome = 'running' AND lease_until > clock_timestamp()) THEN
        RAISE object_in_use USING MESSAGE =
            'an older server is running an export; stop that server, or let the run end, and start again';
    END IF;
END $$;

-- How far one transfer has come. An export of a source has one, named ''; a job has one for each
-- action that remembers its place.
ALTER TABLE warehouse_streams RENAME TO warehouse_checkpoints;
ALTER TABLE warehouse_checkpoints
    ADD via text CHECK (via IN ('stado', 'google')), -- the way that its first rows took to BigQuery
    ADD destination_identity text, -- a BigQuery table's creationTime, or a Postgres table's oid
    ADD source_columns text[],
    ADD time_type text,
    ADD newest_read timestamptz NOT NULL DEFAULT '-infinity',
    -- The horizon's marks: see lib/postgres/horizon.h.
    ADD cleared_mark timestamptz NOT NULL DEFAULT '-infinity',
    ADD held_mark timestamptz NOT NULL DEFAULT '-infinity',
    ADD held_by text[],
    ADD held_below bigint NOT NULL DEFAULT 0,
    ADD on_standby boolean NOT NULL DEFAULT false;

-- The state held times as microseconds since 2000, with the least bigint for none. Multiplying an
-- interval by a number of that size would round it, so the days go apart.
CREATE FUNCTION warehouse_old_time(micros text) RETURNS timestamptz LANGUAGE sql AS $$
    SELECT CASE WHEN micros IS NULL OR micros = '-9223372036854775808' THEN '-infinity'
           ELSE (timestamp '2000-01-01' + (micros::bigint / 86400000000 || ' days')::interval
                 + micros::bigint % 86400000000 * interval '1 microsecond') AT TIME ZONE 'UTC'
           END
$$;

-- The oldest mark is taken as held, which is always safe: the next run clears it if it can. A
-- standby's marks are left behind, and the next run takes a new one.
UPDATE warehouse_checkpoints c SET
    floor = greatest(floor, warehouse_old_time(state ->> 'saved')),
    delivered = delivered OR state ? 'target',
    via = CASE WHEN delivered THEN (SELECT via FROM warehouse_exports WHERE id = c.export_id) END,
    destination_identity = coalesce(state ->> 'table_created', state ->> 'target'),
    source_columns = CASE WHEN state ? 'columns'
                          THEN ARRAY(SELECT jsonb_array_elements_text(state -> 'columns')) END,
    time_type = state ->> 'time_type',
    newest_read = warehouse_old_time(state ->> 'reached'),
    held_mark = warehouse_old_time(state #>> '{marks,0,at}'),
    held_by = ARRAY(SELECT jsonb_array_elements_text(state #> '{marks,0,open}'));
DROP FUNCTION warehouse_old_time;
ALTER TABLE warehouse_checkpoints DROP state;

-- Each action of a job now keeps its own way.
UPDATE warehouse_exports SET via = NULL WHERE job IS NOT NULL;

ALTER TABLE warehouse_ledger RENAME stream_id TO checkpoint_id;

-- The rows of a file were never marked as delivered.
UPDATE warehouse_checkpoints c SET delivered = true WHERE name LIKE 'file %' AND (isfinite(floor)
    OR EXISTS (SELECT FROM warehouse_ledger WHERE checkpoint_id = c.id AND NOT pending));

-- The batch that the destination may have stored, such as a load job, and what follows if it has.
ALTER TABLE warehouse_load_jobs RENAME TO warehouse_batches;
ALTER TABLE warehouse_batches RENAME stream_id TO checkpoint_id;
ALTER TABLE warehouse_batches RENAME job_id TO batch_id;
ALTER TABLE warehouse_batches RENAME mended TO resolved;
ALTER TABLE warehouse_batches RENAME sealed_at TO prepared_at;
ALTER TABLE warehouse_batches ALTER location DROP NOT NULL, ADD via text;
UPDATE warehouse_batches SET via = 'google';

-- Rows are set aside by a transfer, of which a job may have several.
ALTER TABLE warehouse_rejected ADD checkpoint_id uuid REFERENCES warehouse_checkpoints ON DELETE CASCADE;
UPDATE warehouse_rejected r SET checkpoint_id = c.id
    FROM warehouse_checkpoints c WHERE c.export_id = r.export_id AND c.name = '';
ALTER TABLE warehouse_rejected DROP CONSTRAINT warehouse_rejected_pkey,
    ADD PRIMARY KEY (checkpoint_id, row_id);
CREATE INDEX warehouse_rejected_export ON warehouse_rejected (export_id);
