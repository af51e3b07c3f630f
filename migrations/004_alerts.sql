-- What the last alert said of each export, so that a change is announced once.
ALTER TABLE warehouse_exports
    ADD alerted text NOT NULL DEFAULT 'ok' CHECK (alerted IN ('ok', 'failing', 'overdue')),
    ADD alerted_rejects_through timestamptz NOT NULL DEFAULT '-infinity';

-- Alerts that the webhook has not taken yet.
CREATE TABLE warehouse_alerts (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    export_id  uuid NOT NULL REFERENCES warehouse_exports ON DELETE CASCADE,
    event      text NOT NULL,
    export     jsonb NOT NULL,
    noted_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    not_before timestamptz NOT NULL DEFAULT now() -- one server's hold on it, and the next try
);
