/* Every row once, whatever goes wrong. ECHO_SOAK_FAULTS sets the length: see mk/soak.mk. The seed
 * fixes the dice, but not how the threads and processes interleave. */
#include "tests/soak/fleet.h"
#include "tests/soak/writers.h"

enum {
    SHORT_FORM = 60,
    FAULTS_BETWEEN_BLOWS = 12,
    PAGES_IN_FLIGHT = 16, /* the most that a run has */
};

/* The short form ends before the long freeze. */
static const Blow BLOWS[] = {
    BLOW_CRASH_POSTGRES,   BLOW_KILL, BLOW_FREEZE, BLOW_TERMINATE, BLOW_KILL,        BLOW_CANCEL,
    BLOW_RESTART_POSTGRES, BLOW_KILL, BLOW_FREEZE, BLOW_KILL,      BLOW_LONG_FREEZE, BLOW_KILL,
    BLOW_TERMINATE,        BLOW_KILL, BLOW_CANCEL, BLOW_KILL};

static void wreak(Fleet *fleet, int faults)
{
    Havoc *havoc = &fleet->havoc;
    for (int blows = 0, struck; (struck = havoc->stado_faults + havoc->google_faults) < faults;) {
        fleet_work(fleet);
        if (struck / FAULTS_BETWEEN_BLOWS >= blows)
            fleet_suffer(fleet, BLOWS[(size_t)blows++ % G_N_ELEMENTS(BLOWS)]);
    }
}

/* Makes `pages`, of those that went into the table. One is `excused` if it is in the stated case:
 * its answer was lost, or it was among the last of a run whose lease lapsed. */
static void judge_pages(Fleet *fleet, const Assignment *export)
{
    Rig *rig = fleet->rig;
    g_autofree char *pages = havoc_pages(&fleet->havoc);
    const char *having = "SELECT coalesce(array_agg(id), '{}') FROM warehouse_runs"
                         " WHERE concat(error, warnings) LIKE";
    const char *lapsed = sql(rig->database, "%s '%%lease lapsed%%'", having);
    const char *told = sql(rig->database, "%s '%%same insert ids%%'", having);
    sql(rig->warehouse,
        "DROP TABLE IF EXISTS pages; CREATE TABLE pages AS SELECT batch, run = ANY ('%s') AS told,"
        "  unanswered OR (run = ANY ('%s')"
        "   AND row_number() OVER (PARTITION BY run ORDER BY turn DESC) <= %d) AS excused"
        " FROM (SELECT *, row_number() OVER () AS turn"
        "   FROM (VALUES %s) p (batch, server, came, unanswered)) p,"
        "  LATERAL (SELECT id AS run FROM runs r WHERE r.server = p.server AND r.export_id = '%s'"
        "   AND r.started_at <= came::timestamptz ORDER BY started_at DESC LIMIT 1) r"
        " WHERE batch IN (SELECT _batch FROM %s)",
        told, lapsed, PAGES_IN_FLIGHT, pages, export->id, rig_relation(rig, export->table));
}

/* Every copy of a row but one must have come in an excused page, under the same insert id, in
 * a run whose report says so. */
static int64_t unexplained_repeats(Fleet *fleet, const Assignment *export)
{
    Rig *rig = fleet->rig;
    judge_pages(fleet, export);
    return sql_number(
        rig->warehouse,
        "SELECT count(*) FROM (SELECT count(*) FILTER (WHERE (excused AND told) IS NOT TRUE) AS firm,"
        " count(DISTINCT _insert_id) AS insert_ids FROM %s LEFT JOIN pages ON batch = _batch"
        " GROUP BY id) rows WHERE firm > 1 OR insert_ids > 1",
        rig_relation(rig, export->table));
}

static void print_faults(Fleet *fleet, int64_t took)
{
    const int *blows = fleet->blows;
    printf(
        "In %d s: %d faults of Stado, %d of Google, %d kills, %d SIGTERMs, %d short and %d long "
        "freezes, %d cancels, %d restarts and %d crashes of Postgres.\nRuns: %s.\n",
        (int)(took / SECOND), fleet->havoc.stado_faults, fleet->havoc.google_faults,
        blows[BLOW_KILL], blows[BLOW_TERMINATE], blows[BLOW_FREEZE], blows[BLOW_LONG_FREEZE],
        blows[BLOW_CANCEL], blows[BLOW_RESTART_POSTGRES], blows[BLOW_CRASH_POSTGRES],
        sql(fleet->rig->database,
            "SELECT format('%%s, of which %%s failed, %%s by a lapsed lease', count(*), count(error),"
            " count(*) FILTER (WHERE error LIKE '%%lease lapsed%%')) FROM warehouse_runs"));
}

static bool is_whole(Fleet *fleet, const Assignment *export)
{
    Comparison found = rig_compare(fleet->rig, "web_analytics_events", export->table);
    int64_t unexplained = export->via_stado ? unexplained_repeats(fleet, export) : found.repeated;
    printf(
        "%s: %s rows, %s lost, %s changed, %s foreign, %s repeated, %s outside the stated case\n",
        export->table, digits(found.source_rows).text, digits(found.lost).text,
        digits(found.changed).text, digits(found.foreign).text, digits(found.repeated).text,
        digits(unexplained).text);
    return found.lost + found.changed + found.foreign + unexplained == 0;
}

TEST(every_row_arrives_once_through_any_faults)
{
    const char *asked = g_getenv("ECHO_SOAK_FAULTS");
    int64_t start = uptime();
    Fleet *fleet = fleet_start(seeded_random());
    Writers *writers = writers_start(fleet->rig->database->url, fleet->random);
    wreak(fleet, asked != NULL ? (int)g_ascii_strtoll(asked, NULL, 10) : SHORT_FORM);
    writers_stop(writers);
    fleet_settle(fleet);

    print_faults(fleet, uptime() - start);
    bool whole = true;
    for (int i = 0; i < FLEET_EXPORTS; i++)
        whole &= is_whole(fleet, &fleet->exports[i]);
    fflush(stdout);
    ck_assert_msg(whole, "rows were lost, changed or repeated");
}
