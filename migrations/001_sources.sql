-- Echo's four source tables, for a database that lacks them. One that exists, anywhere on the
-- search path and in any shape, is left as it is.
DO $$
BEGIN
    IF to_regclass('web_analytics_events') IS NULL THEN
        CREATE TABLE web_analytics_events (
            id           uuid PRIMARY KEY DEFAULT gen_random_uuid(),
            site_id      text NOT NULL,
            event_name   text NOT NULL,
            anonymous_id text,
            session_id   text,
            user_id      text,
            url          text,
            referrer     text,
            user_agent   text,
            country      text,
            duration_ms  integer,
            revenue      numeric(18, 4),
            properties   jsonb NOT NULL DEFAULT '{}',
            occurred_at  timestamptz NOT NULL DEFAULT now(),
            received_at  timestamptz NOT NULL DEFAULT now()
        );
        CREATE INDEX ON web_analytics_events (received_at);
    END IF;

    IF to_regclass('mobile_analytics_events') IS NULL THEN
        CREATE TABLE mobile_analytics_events (
            id           uuid PRIMARY KEY DEFAULT gen_random_uuid(),
            app_id       text NOT NULL,
            event_name   text NOT NULL,
            anonymous_id text,
            session_id   text,
            user_id      text,
            platform     text,
            app_version  text,
            properties   jsonb NOT NULL DEFAULT '{}',
            occurred_at  timestamptz NOT NULL DEFAULT now(),
            received_at  timestamptz NOT NULL DEFAULT now()
        );
        CREATE INDEX ON mobile_analytics_events (received_at);
    END IF;

    IF to_regclass('automation_audit') IS NULL THEN
        CREATE TABLE automation_audit (
            id          uuid PRIMARY KEY DEFAULT gen_random_uuid(),
            automation  text NOT NULL,
            subject_id  text,
            outcome     text NOT NULL,
            detail      jsonb NOT NULL DEFAULT '{}',
            occurred_at timestamptz NOT NULL DEFAULT now()
        );
        CREATE INDEX ON automation_audit (occurred_at);
    END IF;

    IF to_regclass('integration_failures') IS NULL THEN
        CREATE TABLE integration_failures (
            id          uuid PRIMARY KEY DEFAULT gen_random_uuid(),
            integration text NOT NULL,
            operation   text,
            http_status integer,
            message     text NOT NULL,
            detail      jsonb NOT NULL DEFAULT '{}',
            occurred_at timestamptz NOT NULL DEFAULT now()
        );
        CREATE INDEX ON integration_failures (occurred_at);
    END IF;
END
$$;
