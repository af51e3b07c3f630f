-- An export loads either one of Echo's sources into a BigQuery table, or runs a job.
CREATE TABLE warehouse_exports (
    id               uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    source           text,
    job              text UNIQUE,
    project_id       text,
    dataset_id       text,
    table_id         text,
    via              text CHECK (via IN ('stado', 'google')),
    manage_table     boolean,
    every_hours      integer NOT NULL CHECK (every_hours > 0),
    paused           boolean NOT NULL DEFAULT false,
    start_from       timestamptz,
    columns          jsonb,
    exclude          jsonb,
    hash             jsonb,
    hash_key_check   text, -- tells whether ECHO_HASH_KEY has changed, without holding it
    max_bad_rows     integer,
    exported_through timestamptz,
    created_by       text NOT NULL,
    created_at       timestamptz NOT NULL DEFAULT now(),
    rescheduled_at   timestamptz, -- when it was last resumed or given another interval
    -- Kept up as each run ends, so that status and metrics need not read every report.
    failing          boolean NOT NULL DEFAULT false,
    last_success_at  timestamptz,
    runs_done        bigint NOT NULL DEFAULT 0,
    runs_failed      bigint NOT NULL DEFAULT 0,
    rows_loaded      bigint NOT NULL DEFAULT 0,
    CHECK ((source IS NULL) <> (job IS NULL)),
    UNIQUE (source, project_id, dataset_id, table_id)
);

CREATE TABLE warehouse_runs (
    id            uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    export_id     uuid NOT NULL REFERENCES warehouse_exports ON DELETE CASCADE,
    kind          text NOT NULL DEFAULT 'load' CHECK (kind IN ('load', 'retry', 'repair')),
    started_at    timestamptz NOT NULL,
    from_time     timestamptz,
    through_time  timestamptz,
    source_rows   bigint NOT NULL DEFAULT 0,
    loaded_rows   bigint NOT NULL DEFAULT 0,
    resumed_rows  bigint NOT NULL DEFAULT 0,
    rejected_rows bigint NOT NULL DEFAULT 0,
    expected_rows bigint,
    files         bigint,
    bytes         bigint,
    outcome       text NOT NULL DEFAULT 'running' CHECK (outcome IN ('running', 'done', 'failed')),
    finished_at   timestamptz,
    error         text,
    error_summary text, -- the error without what it quotes, which can hold row values
    warnings      jsonb NOT NULL DEFAULT '[]',
    by_cron       boolean NOT NULL DEFAULT false,
    queued        interval NOT NULL DEFAULT '0', -- how long the cron's call waited for a worker
    lease_until   timestamptz NOT NULL DEFAULT now(),
    cancelled     boolean NOT NULL DEFAULT false,
    unsure        boolean NOT NULL DEFAULT false -- Stado may hold pages that were not recorded
);
CREATE UNIQUE INDEX warehouse_runs_running ON warehouse_runs (export_id) WHERE outcome = 'running';
CREATE INDEX warehouse_runs_newest ON warehouse_runs (export_id, started_at, id);
