-- Cleared in the transaction that adds the audit row, so that any server can add one that a dead
-- server still owed.
ALTER TABLE warehouse_runs RENAME by_cron TO needs_audit;
UPDATE warehouse_runs SET needs_audit = false WHERE needs_audit AND outcome <> 'running';
CREATE INDEX warehouse_runs_unaudited ON warehouse_runs (finished_at) WHERE needs_audit;
