/* What tells a database from a copy of it, and from itself before a failover. */
#pragma once
#include "postgres/pg.h"

/* Each is NULL where the server does not say, as hosted ones may not. Start one as {0}. */
typedef struct {
    char *cluster;    /* its system identifier: new after initdb, and kept by a copy of the disk */
    char *database;   /* its oid and that of our own table, which no dump keeps */
    char *timeline;   /* rises when a standby takes over, or a recovery ends */
    char *started_at; /* of the server's process */
} Identity;

/* Call it outside a transaction. */
MUST_CHECK bool identity_read(Pg *pg, Identity *identity, GError **error);
void identity_clear(Identity *identity);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Identity, identity_clear)
