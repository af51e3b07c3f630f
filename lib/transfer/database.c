#include "transfer/database.h"

#include "store/databases.h"

#define IF_MEANT                                                                             \
    " If it is to take the place of the earlier one: echo-cli export accept %s. If it is a " \
    "copy, such as for staging, remove its exports or give them other destinations"

static bool identify(Pool *pool, Stop *stop, Identity *identity, GError **error)
{
    g_auto(PooledConnection) connection = {0};
    if (!pool_borrow(pool, stop, &connection, error))
        return false;
    return identity_read(connection.pg, identity, error);
}

static bool judge(const Difference *difference, const char *setting, Task *task, bool overdue,
                  GError **error)
{
    if (difference->other)
        return task_hold(task, "database", error,
                         "%s leads to another database than before: one that was restored or "
                         "copied from a dump, or upgraded." IF_MEANT,
                         setting, task->export_id);
    /* A new address alone is only another way to the same server, such as through a pooler. */
    if (difference->new_address && difference->restarted)
        return task_hold(task, "database", error,
                         "%s leads to another server than before: the database was moved, or its "
                         "disk was cloned." IF_MEANT,
                         setting, task->export_id);
    /* A failover loses seconds. A recovery to an earlier time also forgets the runs since. */
    if (difference->new_timeline && overdue)
        return task_hold(task, TIMELINE_TOPIC, error,
                         "The database of %s has a new timeline, and the export is overdue, so it "
                         "may have been recovered to an earlier time." IF_MEANT,
                         setting, task->export_id);
    if (difference->new_timeline)
        task_warn(task, "database", "The database of %s has failed over since the last run.",
                  setting);
    return true;
}

bool database_confirm(Pool *pool, Pool *store, Task *task, const Run *run, GError **error)
{
    if (task->export_id == NULL)
        return true;
    g_auto(Identity) identity = {0};
    Sighting sighting = {task->export_id, pool, &identity};
    Difference difference;
    if (!identify(pool, task->stop, &identity, error) ||
        !databases_compare(store, &sighting, &difference, error))
        return false;
    if (!judge(&difference, pool_name(pool), task, run != NULL && run->overdue, error))
        return false;

    bool replaced = difference.other || difference.new_timeline ||
                    (difference.new_address && difference.restarted);
    bool has_news = replaced || difference.first || difference.new_address || difference.restarted;
    if (run == NULL || !has_news)
        return true;
    return databases_remember(store, &sighting, replaced, error);
}

void database_introduce(Pool *store, const char *export_id, Stop *stop)
{
    g_auto(Identity) identity = {0};
    if (identify(store, stop, &identity, NULL))
        databases_remember(store, &(Sighting){export_id, store, &identity}, false, NULL);
}
