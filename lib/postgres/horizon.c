#include "postgres/horizon.h"

#include "store/store.h"

/* Any role can read pg_locks, while pg_stat_activity hides other roles' transactions. Every
 * transaction locks its own virtual id, and a prepared one its real id. The time is the statement's
 * start, so it comes first. Left out are those that can't write a row here: ours that say so, other
 * databases' and the system's. */
static const char OPEN_TRANSACTIONS[] =
    "WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted),"
    " open AS (SELECT virtualtransaction AS id, max(pid) AS pid FROM locks"
    "  WHERE locktype IN ('virtualxid', 'transactionid', 'advisory') GROUP BY 1"
    "  HAVING bool_or(locktype <> 'advisory' AND mode = 'ExclusiveLock')"
    "   AND NOT bool_or(locktype = 'advisory' AND objsubid = 2"
    "    AND (classid, objid) = (" HARMLESS_LOCK_KEY ", 1))"
    "   AND NOT bool_or(locktype = 'transactionid' AND pid IS NULL AND transactionid = ANY (ARRAY("
    "    SELECT transaction FROM pg_prepared_xact() WHERE dbid <> (SELECT datid"
    "     FROM pg_stat_get_activity(pg_backend_pid()))))))"
    "SELECT statement_timestamp(), (SELECT json_object_agg(id, coalesce(pid, 0)) FROM open"
    " WHERE pid IS DISTINCT FROM pg_backend_pid() AND NOT EXISTS ("
    "  SELECT FROM pg_stat_get_activity(open.pid) a WHERE open.pid IS NOT NULL"
    "  AND (usesysid IS NULL OR datid <> (SELECT datid FROM "
    "pg_stat_get_activity(pg_backend_pid())))))";

/* Drops the mark's transactions that have ended. Returns an open one that holds it, or NULL. */
static const cJSON *find_holder(cJSON *mark, const cJSON *open)
{
    const cJSON *holder = NULL;
    cJSON *ids = json_get(mark, "open");
    for (cJSON *id = ids != NULL ? ids->child : NULL, *next; id != NULL; id = next) {
        next = id->next;
        const cJSON *still_open = json_get(open, id->valuestring);
        if (still_open == NULL)
            cJSON_Delete(cJSON_DetachItemViaPointer(ids, id));
        else
            holder = still_open;
    }
    /* A prepared transaction that outlived a restart has lost its id, so it could be any of them.
     */
    for (const cJSON *each = open != NULL ? open->child : NULL; each != NULL; each = each->next) {
        if (g_str_has_prefix(each->string, "-1/"))
            holder = each;
    }
    return holder;
}

static cJSON *mark_new(Instant now, const cJSON *open)
{
    cJSON *mark = cJSON_CreateObject();
    json_set_integer(mark, "at", now);
    cJSON *ids = cJSON_AddArrayToObject(mark, "open");
    for (const cJSON *each = open != NULL ? open->child : NULL; each != NULL; each = each->next)
        cJSON_AddItemToArray(ids, cJSON_CreateString(each->string));
    return mark;
}

static void review(cJSON *stored, const cJSON *open, Marks *marks)
{
    for (cJSON *mark = stored->child; mark != NULL; mark = mark->next) {
        Instant at = json_integer(mark, "at", INSTANT_MAX);
        if (find_holder(mark, open) == NULL && at <= marks->now)
            marks->cleared = MAX(marks->cleared, at);
    }
    /* Only the newest cleared mark still matters, and none from before the clock was set back. Of
     * the held ones the oldest and newest are enough: the rest could only speed the horizon up. */
    for (cJSON *mark = stored->child, *next; mark != NULL; mark = next) {
        next = mark->next;
        Instant at = json_integer(mark, "at", INSTANT_MAX);
        bool between = marks->held < at && next != NULL && cJSON_GetArraySize(stored) > 8;
        if (at < marks->cleared || at > marks->now || between) {
            cJSON_Delete(cJSON_DetachItemViaPointer(stored, mark));
        } else if (at > marks->cleared && at < marks->held) {
            marks->held = at;
            marks->holder = (int)cJSON_GetNumberValue(find_holder(mark, open));
        }
    }
}

bool marks_update(Pg *pg, cJSON *stored, bool take_one, Marks *marks, GError **error)
{
    g_autoptr(PGresult) result = pg_query(pg, SQL(OPEN_TRANSACTIONS, NULL), error);
    if (result == NULL)
        return false;
    g_autoptr(cJSON) open = store_json(result, 0, 1);
    *marks = (Marks){pg_integer(result, 0, 0, 0), .cleared = INSTANT_MIN, .held = INSTANT_MAX};
    if (take_one)
        cJSON_AddItemToArray(stored, mark_new(marks->now, open));
    review(stored, open, marks);
    return true;
}

char *marks_warning(const Marks *marks)
{
    if (marks->held > marks->now - HOUR)
        return NULL;
    g_autofree char *who = marks->holder != 0
                               ? g_strdup_printf("The transaction of pid %d", marks->holder)
                               : g_strdup("A prepared transaction (see pg_prepared_xacts)");
    return g_strdup_printf("%s has been open since %s or before. No row is lost, but until it ends "
                           "the ledger grows and each run reads everything since then; end it.",
                           who, instant_text(marks->held).text);
}

Instant horizon_for(const Marks *marks, int64_t late, const Column *time)
{
    if (marks->cleared == INSTANT_MIN)
        return INSTANT_MIN;
    /* The extra second: a transaction takes its time a moment before it takes its lock. */
    Instant horizon = marks->cleared - late - SECOND;
    if (time->type->id == TYPE_TIMESTAMPTZ)
        return horizon;
    return horizon - 12 * HOUR - (time->type->id == TYPE_DATE ? DAY : 0);
}

Instant latest_stamp(Instant now, const Column *time)
{
    return time->type->id == TYPE_TIMESTAMPTZ ? now : now + 14 * HOUR;
}
