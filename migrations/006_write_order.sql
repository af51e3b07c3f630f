-- A run numbers its writes, so that one which it gave up on can't land after a later one.
ALTER TABLE warehouse_runs ADD last_write bigint NOT NULL DEFAULT 0;
