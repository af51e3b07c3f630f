-- A hold: its sentence, and its cause as lib/base/task.h names it. A cause that a person has
-- accepted is passed until a load has succeeded.
ALTER TABLE warehouse_exports
    ADD held text,
    ADD held_cause text,
    ADD released_at timestamptz, -- when a person ended a hold, until the next load has ended
    ADD accepted text[] NOT NULL DEFAULT '{}',
    ADD new_columns text CHECK (new_columns IN ('allow', 'hold')), -- NULL: as the lists suggest
    DROP CONSTRAINT warehouse_exports_alerted_check,
    ADD CHECK (alerted IN ('ok', 'failing', 'overdue', 'held'));

-- How often the clock had been set back between two runs of the export, which keeps them in order.
ALTER TABLE warehouse_runs ADD clock_steps integer NOT NULL DEFAULT 0;
DROP INDEX warehouse_runs_newest;
CREATE INDEX warehouse_runs_newest ON warehouse_runs (export_id, clock_steps, started_at, id);

-- The databases that an export has used, by the name of their setting: see lib/postgres/identity.h.
CREATE TABLE warehouse_databases (
    export_id  uuid NOT NULL REFERENCES warehouse_exports ON DELETE CASCADE,
    setting    text NOT NULL,
    cluster    text,
    database   text,
    timeline   text,
    started_at text,
    addresses  text[] NOT NULL,
    PRIMARY KEY (export_id, setting)
);

-- A checkpoint outlives its export, and the next one with the same two ends inherits it.
-- lib/store/checkpoint.h explains the columns.
ALTER TABLE warehouse_checkpoints
    ALTER export_id DROP NOT NULL,
    DROP CONSTRAINT warehouse_streams_export_id_fkey,
    ADD FOREIGN KEY (export_id) REFERENCES warehouse_exports ON DELETE SET NULL,
    ADD origin text,
    ADD address text,
    ADD signature text,
    ADD key_columns text[],
    ADD time_modifier integer,
    ADD inherited boolean NOT NULL DEFAULT false,
    ADD to_reset boolean NOT NULL DEFAULT false,
    ADD started_over boolean NOT NULL DEFAULT false, -- and so it wants no other's history
    ADD clock_went_back boolean NOT NULL DEFAULT false,
    ADD in_doubt boolean NOT NULL DEFAULT false,
    ADD loaded_rows bigint NOT NULL DEFAULT 0,
    ADD other_rows bigint,
    ADD tallied boolean NOT NULL DEFAULT true,
    ADD layout text,
    ADD round_began pg_snapshot,
    ADD last_round_began pg_snapshot,
    ADD recount_after timestamptz NOT NULL DEFAULT '-infinity',
    ADD recounted_at timestamptz NOT NULL DEFAULT now();
CREATE INDEX warehouse_checkpoints_address ON warehouse_checkpoints (address);

UPDATE warehouse_checkpoints c SET
    origin = coalesce(e.source, 'job'),
    address = CASE WHEN e.job IS NULL
                   THEN format('bigquery %s.%s.%s', e.project_id, e.dataset_id, e.table_id)
                   WHEN c.name LIKE 'bigquery %' THEN c.name END,
    tallied = false
    FROM warehouse_exports e WHERE e.id = c.export_id;

ALTER TABLE warehouse_rejected
    ALTER export_id DROP NOT NULL,
    DROP CONSTRAINT warehouse_rejected_export_id_fkey,
    ADD FOREIGN KEY (export_id) REFERENCES warehouse_exports ON DELETE SET NULL;

-- The rows of each day that the floor has passed: see lib/format/tally.h. `snapshot` is from just
-- before they were counted, and `gained_rows` also counts those that the source has lost since.
CREATE TABLE warehouse_tallies (
    checkpoint_id uuid NOT NULL REFERENCES warehouse_checkpoints ON DELETE CASCADE,
    day           timestamptz NOT NULL,
    row_count     bigint NOT NULL,
    key_sum       bigint NOT NULL,
    snapshot      pg_snapshot,
    gained_rows   bigint NOT NULL,
    PRIMARY KEY (checkpoint_id, day)
);
ALTER TABLE warehouse_batches ADD tallies jsonb NOT NULL DEFAULT '[]';
