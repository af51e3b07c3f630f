-- How far one flow of rows has come. An export of a source has one, named ''; a job has one for
-- each action that remembers its place.
CREATE TABLE warehouse_streams (
    id        uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    export_id uuid NOT NULL REFERENCES warehouse_exports ON DELETE CASCADE,
    name      text NOT NULL,
    floor     timestamptz NOT NULL DEFAULT '-infinity', -- every row at or before it is delivered
    delivered boolean NOT NULL DEFAULT false,
    state     jsonb NOT NULL DEFAULT '{}',
    UNIQUE (export_id, name)
);

-- The rows delivered above the floor, as 16 bytes each: the start of the SHA-256 of the row's time
-- (microseconds since 2000, 8 bytes, big-endian) followed by its id as text.
CREATE TABLE warehouse_ledger (
    id        uuid PRIMARY KEY,
    stream_id uuid NOT NULL REFERENCES warehouse_streams ON DELETE CASCADE,
    earliest  timestamptz NOT NULL,
    latest    timestamptz NOT NULL,
    digests   bytea NOT NULL,
    pending   boolean NOT NULL -- they are in a load job that is not known to have succeeded
);
ALTER TABLE warehouse_ledger ALTER digests SET STORAGE EXTERNAL; -- digests don't compress
CREATE INDEX warehouse_ledger_latest ON warehouse_ledger (stream_id, latest);

-- The load job that may have reached BigQuery, and what follows if it has succeeded.
CREATE TABLE warehouse_load_jobs (
    stream_id uuid PRIMARY KEY REFERENCES warehouse_streams ON DELETE CASCADE,
    job_id    text NOT NULL,
    location  text NOT NULL,
    row_count bigint NOT NULL,
    floor     timestamptz NOT NULL,
    mended    jsonb NOT NULL, -- ids that leave warehouse_rejected
    sealed_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE warehouse_rejected (
    export_id   uuid NOT NULL REFERENCES warehouse_exports ON DELETE CASCADE,
    row_id      text NOT NULL,
    row_time    timestamptz NOT NULL,
    column_name text,
    reason      text NOT NULL,
    rejected_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (export_id, row_id)
);
