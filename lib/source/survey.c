#include "source/survey.h"

#define WARN(survey, ...) g_ptr_array_add((survey)->warnings, g_strdup_printf(__VA_ARGS__))

enum { MAX_COUNTED = 1000 };

/* The planner knows what an index can serve, also behind views and partitions. Quotes in a name are
 * escaped in its answer, so no name can pass for one of these keys. */
static void read_plan(Survey *survey, const Table *table, const char *plan)
{
    static const char ROWS[] = "\"Plan Rows\": ";
    const char *rows = strstr(plan, ROWS);
    survey->expected_rows = rows != NULL ? g_ascii_strtoll(rows + strlen(ROWS), NULL, 10) : 0;
    survey->in_time_order = strstr(plan, "\"Node Type\": \"Sort\"") == NULL;
    bool scans = strstr(plan, "\"Node Type\": \"Seq Scan\"") != NULL ||
                 (strstr(plan, "\"Index Name\"") != NULL && strstr(plan, "\"Index Cond\"") == NULL);
    if (!survey->in_time_order && scans)
        survey->index_warning = g_strdup_printf(
            "%s has no index on %s, so every run scans all of it. Add one: CREATE INDEX "
            "CONCURRENTLY ON %s (%s); for a view index the table behind it, and for a partitioned "
            "table leave out CONCURRENTLY.",
            table->name, table->time_name, table->name, table->time_name);
}

/* What the source is made of, through views and partitions, where our horizon can't see writers. */
static const char DISTANT_PARTS[] =
    "WITH RECURSIVE part (id) AS (SELECT $1::regclass::oid UNION"
    " SELECT below FROM part, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = id"
    "  UNION ALL SELECT refobjid FROM pg_rewrite w JOIN pg_depend ON objid = w.oid"
    "  WHERE ev_class = id AND ev_type = '1' AND classid = 'pg_rewrite'::regclass"
    "   AND refclassid = 'pg_class'::regclass) b (below)),"
    " kinds (name, kind) AS (SELECT id::regclass::text, CASE"
    "  (SELECT relkind FROM pg_class WHERE oid = id) WHEN 'f' THEN 'a foreign table'"
    "  WHEN 'm' THEN 'a materialized view' ELSE (SELECT 'replicated from another database'"
    "   FROM pg_subscription_rel WHERE srrelid = id LIMIT 1) END FROM part)"
    "SELECT min(name), kind FROM kinds WHERE kind IS NOT NULL GROUP BY kind";

static bool survey_parts(Survey *survey, Pg *pg, const Table *table, GError **error)
{
    g_autoptr(PGresult) parts = pg_query(pg, SQL(DISTANT_PARTS, table->name), error);
    for (int i = 0; i < PQntuples(parts); i++)
        WARN(survey,
             "%s is %s, so its writers can't be seen from here, and a row that arrives more than "
             "ECHO_LATE_ROW_SECONDS after its time is missed. Export from the table where the rows "
             "are written, or raise that setting above the longest delay.",
             pg_text(parts, i, 0), pg_text(parts, i, 1));
    return parts != NULL;
}

static bool survey_times(Survey *survey, Pg *pg, const Table *table, Instant through,
                         GError **error)
{
    const char *name = table->name, *time = table->time_name;
    g_autofree char *ahead = table_range(table, through + HOUR, INSTANT_MAX);
    g_autofree char *sql =
        g_strdup_printf("SELECT count(*) - count(t), count(t), NOT EXISTS (SELECT FROM %s)"
                        " FROM (SELECT %s FROM %s WHERE %s IS NULL OR %s LIMIT %d) odd (t)",
                        name, time, name, time, ahead, MAX_COUNTED);
    g_autoptr(PGresult) counts = pg_query(pg, SQL(sql, NULL), error);
    if (counts == NULL)
        return false;
    int64_t untimed = pg_integer(counts, 0, 0, 0), early = pg_integer(counts, 0, 1, 0);
    const char *at_least = untimed + early == MAX_COUNTED ? "at least " : "";
    survey->empty = pg_flag(counts, 0, 2);
    if (untimed > 0)
        WARN(survey,
             "%s is NULL in %s%s of the rows of %s, and no run reads those. Give them a time: "
             "UPDATE %s SET %s = now() WHERE %s IS NULL.",
             time, at_least, digits(untimed).text, name, name, time, time);
    if (early > 0)
        WARN(survey,
             "%s is more than an hour in the future in %s%s of the rows of %s. Each is read only "
             "once its time has come; check the writer's clock, or correct them.",
             time, at_least, digits(early).text, name);
    return true;
}

bool survey_table(Survey *survey, Pg *pg, const Table *table, Instant after, Instant through,
                  GError **error)
{
    survey->warnings = g_ptr_array_new_with_free_func(g_free);
    if (table_time(table)->type->id != TYPE_TIMESTAMPTZ)
        WARN(
            survey,
            "%s.%s has no time zone, so each run reads a day or two again to allow for any zone. "
            "To spare that, make it a timestamptz; if its times are in UTC: ALTER TABLE %s ALTER %s "
            "TYPE timestamptz USING %s AT TIME ZONE 'UTC'.",
            table->name, table->time_name, table->name, table->time_name, table->time_name);
    g_autofree char *range = table_range(table, after, through);
    g_autofree char *explain =
        g_strdup_printf("EXPLAIN (FORMAT JSON) SELECT %s FROM %s WHERE %s ORDER BY 1",
                        table->time_name, table->name, range);
    g_autoptr(PGresult) plan = pg_script(pg, explain, error);
    if (plan == NULL)
        return false;
    read_plan(survey, table, pg_text(plan, 0, 0));
    return survey_parts(survey, pg, table, error) &&
           survey_times(survey, pg, table, through, error);
}

void survey_clear(Survey *survey)
{
    g_clear_pointer(&survey->warnings, g_ptr_array_unref);
    g_clear_pointer(&survey->index_warning, g_free);
}
