SELECT DISTINCT site_id FROM {{ .sourceTable }} ORDER BY site_id;
