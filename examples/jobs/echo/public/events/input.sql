SELECT id, site_id, event_name, country, revenue, received_at
FROM web_analytics_events
WHERE received_at > '{{last_value_ts}}'
ORDER BY received_at;
