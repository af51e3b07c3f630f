SELECT extract(year FROM day)::int AS year, day, count(*) AS events, sum(revenue) AS revenue
FROM {{ .sourceTable }}, CAST(received_at AT TIME ZONE 'UTC' AS date) AS day
WHERE site_id = '{{ .partitionID }}'
GROUP BY day
ORDER BY day;
