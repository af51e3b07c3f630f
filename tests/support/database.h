/* Real Postgres databases for tests. Any failure fails the test. */
#pragma once
#include "postgres/pg.h"

typedef struct {
    const char *name, *url;
    const char *cluster_url; /* without a database */
    Pg *pg;                  /* one session as a superuser, opened again if it is lost */
} Database;

/* An empty one on the shared cluster, or on `cluster_url`. `options` follow CREATE DATABASE. */
Database *database_new(void);
Database *database_new_on(const char *cluster_url, const char *options);
/* An empty one on the shared cluster, in an encoding such as LATIN1. */
Database *database_in(const char *encoding);
/* Another session on the same database, to hold a transaction open in. */
Database *database_session(const Database *database);
/* Makes a role with no rights yet, named in `*role`, and returns the database's URL for it. */
const char *database_role(Database *database, const char **role);

/* Runs any statements. Returns the last one's rows as `psql -At` prints them, "a|b\nc|d". */
const char *sql(Database *database, const char *format, ...) G_GNUC_PRINTF(2, 3);
int64_t sql_number(Database *database, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Fails unless sql() returns exactly `expected`. */
#define assert_sql(database, expected, ...) ck_assert_str_eq(sql(database, __VA_ARGS__), expected)

/* Adds `rows` made-up events to web_analytics_events, the newest an hour old. Once a database. */
void add_sample_events(Database *database, int rows);
/* Adds minimal events whose time is the SQL expression `at`. */
void add_events(Database *database, int rows, const char *at);

/* A Postgres of the test's own, in `folder`, to stop and start. Returns its URL. */
const char *cluster_start(const char *folder, const char *server_options);
/* `mode` is "fast" or "immediate". */
void cluster_stop(const char *folder, const char *mode);
/* The database of the same name in another cluster. */
Database *database_at(const Database *database, const char *cluster_url);

/* Copies the disk of a running cluster into a new folder, which it returns, for cluster_start().
 * The copy has a port of its own. `as_standby`, it streams from the original once it is started. */
const char *cluster_copy(const char *folder, bool as_standby);
/* Waits until the standby has replayed all that its primary has done so far. */
void standby_catch_up(Database *standby, Database *primary);
/* Crashes the cluster in `folder`, and starts the one in `successor` under its URL, promoted if it
 * is a standby. The old one is left with the successor's port. */
void cluster_replace(const char *folder, const char *successor, const char *server_options);

/* Returns the path of pg_dump's file. */
const char *database_dump(const Database *database);
/* Into an empty database. */
void database_restore(const Database *database, const char *dump);
/* Restores it under its old name in a new, running cluster. Returns that one's folder. */
const char *cluster_restored(const Database *database, const char *dump);
