-- The target's tables that a job's run keeps to itself while it is running: see lib/store/imports.h.
ALTER TABLE warehouse_runs ADD import_tables text[];
