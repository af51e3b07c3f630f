# Publishes each site's daily figures as a static API, a file for each site and year.
- do: publish
  source: web_analytics_events
  partitions: sites.sql
  file: daily.sql
  output_path: "{{ .partitionID }}/{{ .year }}/daily.json"
