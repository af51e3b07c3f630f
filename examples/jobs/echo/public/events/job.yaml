# Keeps public.events in the target up to date with Echo's web events.
- do: export
  file: input.sql
  cols: [id, site_id, event_name, country, revenue, received_at]
  pkcols: [id]
  changedetection: ts
  ts_col: received_at
  to: direct
