-- What the stand-in knows of its datasets and tables, and how a table's schema becomes columns.
CREATE SCHEMA IF NOT EXISTS stand_in;
CREATE SCHEMA IF NOT EXISTS bigquery; -- what a query sees: a view of each table
CREATE TABLE IF NOT EXISTS stand_in.datasets (name text PRIMARY KEY, location text NOT NULL);
CREATE TABLE IF NOT EXISTS stand_in.tables (name text PRIMARY KEY, dataset text, resource jsonb);
DO $$ BEGIN CREATE DOMAIN public.bignumeric AS numeric;
EXCEPTION WHEN duplicate_object THEN END $$;

CREATE OR REPLACE FUNCTION stand_in.relation(name text) RETURNS text LANGUAGE sql AS $$
    SELECT quote_ident(CASE WHEN octet_length(name) < 64 THEN name ELSE md5(name) END)
$$;

-- Fields as BigQuery gives them back: under the legacy names of their types.
CREATE OR REPLACE FUNCTION stand_in.legacy(fields jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT jsonb_agg(f || jsonb_strip_nulls(jsonb_build_object(
        'type', CASE upper(f->>'type') WHEN 'INT64' THEN 'INTEGER' WHEN 'FLOAT64' THEN 'FLOAT'
            WHEN 'BOOL' THEN 'BOOLEAN' WHEN 'STRUCT' THEN 'RECORD' ELSE upper(f->>'type') END,
        'mode', upper(f->>'mode'), 'fields', stand_in.legacy(f->'fields'))))
        FROM jsonb_array_elements(fields) f);
END $$;

CREATE OR REPLACE FUNCTION stand_in.column_type(field jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    type text := CASE field->>'type' WHEN 'STRING' THEN 'text' WHEN 'GEOGRAPHY' THEN 'text'
        WHEN 'INTEGER' THEN 'bigint' WHEN 'BYTES' THEN 'bytea' WHEN 'JSON' THEN 'jsonb'
        WHEN 'TIMESTAMP' THEN 'timestamptz' WHEN 'DATETIME' THEN 'timestamp'
        WHEN 'RECORD' THEN 'stand_in.record_' || md5(field->>'fields') ELSE field->>'type' END;
BEGIN
    IF field->>'type' = 'RECORD' AND to_regtype(type) IS NULL THEN
        EXECUTE format('CREATE TYPE %s AS (%s)', type,
            (SELECT string_agg(format('%I %s', f->>'name', stand_in.column_type(f)), ', ')
             FROM jsonb_array_elements(field->'fields') f));
    ELSIF field ? 'precision' THEN
        type := format('numeric(%s, %s)', field->>'precision', coalesce(field->>'scale', '0'));
    END IF;
    RETURN type || CASE WHEN field->>'mode' = 'REPEATED' THEN '[]' ELSE '' END;
END $$;

CREATE OR REPLACE FUNCTION stand_in.put_table(id text, changes jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    part text[] := regexp_match(id, '^(.*)\.([^.]*)\.([^.]*)$');
    relation text := stand_in.relation(id);
    millis text := floor(extract(epoch FROM clock_timestamp()) * 1000);
    fields jsonb := stand_in.legacy(changes#>'{schema,fields}');
    field jsonb;
BEGIN
    LOCK stand_in.tables IN EXCLUSIVE MODE;
    INSERT INTO stand_in.datasets VALUES (part[1] || '.' || part[2], 'US') ON CONFLICT DO NOTHING;
    INSERT INTO stand_in.tables VALUES (id, part[1] || '.' || part[2], jsonb_build_object(
        'kind', 'bigquery#table', 'type', 'TABLE', 'creationTime', millis,
        'id', format('%s:%s.%s', VARIADIC part), 'tableReference',
        jsonb_build_object('projectId', part[1], 'datasetId', part[2], 'tableId', part[3])))
    ON CONFLICT DO NOTHING;
    UPDATE stand_in.tables SET resource = resource || changes || jsonb_strip_nulls(
        jsonb_build_object('etag', md5(random()::text), 'lastModifiedTime', millis, 'schema',
            CASE WHEN fields IS NOT NULL THEN jsonb_build_object('fields', fields) END))
    WHERE name = id;
    EXECUTE format('CREATE TABLE IF NOT EXISTS public.%s (_batch text, _insert_id text, _json text)',
        relation);
    FOR field IN SELECT jsonb_array_elements(fields) LOOP
        EXECUTE format('ALTER TABLE public.%s ADD IF NOT EXISTS %I %s', relation,
            lower(field->>'name'), stand_in.column_type(field));
    END LOOP;
    IF fields IS NOT NULL THEN
        EXECUTE format('DROP VIEW IF EXISTS bigquery.%1$s;
                        CREATE VIEW bigquery.%1$s AS SELECT %2$s FROM public.%1$s', relation,
            (SELECT string_agg(quote_ident(lower(f->>'name')), ', ')
             FROM jsonb_array_elements(fields) f));
    END IF;
END $$;

CREATE OR REPLACE FUNCTION stand_in.drop_table(id text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('DROP TABLE IF EXISTS public.%s CASCADE', stand_in.relation(id));
END $$;

CREATE OR REPLACE FUNCTION stand_in.rows(id text, OUT rows bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT count(*) FROM public.%s', stand_in.relation(id)) INTO rows;
END $$;

-- To delete a table by hand, DROP it with CASCADE.
CREATE OR REPLACE FUNCTION stand_in.forget_dropped() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM stand_in.tables WHERE stand_in.relation(name) IN (
        SELECT quote_ident(object_name) FROM pg_event_trigger_dropped_objects()
        WHERE object_type = 'table' AND schema_name = 'public');
END $$;
DO $$ BEGIN CREATE EVENT TRIGGER forget_dropped ON sql_drop EXECUTE FUNCTION stand_in.forget_dropped();
EXCEPTION WHEN duplicate_object THEN END $$;
