/* Two servers on a Postgres of their own, which keep the exports running, and what befalls them. */
#pragma once
#include "tests/soak/havoc.h"
#include "tests/support/stand_ins.h"

enum { FLEET_SERVERS = 2, FLEET_EXPORTS = 4 };

typedef enum {
    BLOW_KILL,
    BLOW_FREEZE,      /* for a moment */
    BLOW_LONG_FREEZE, /* past its lease */
    BLOW_TERMINATE,
    BLOW_CANCEL,
    BLOW_RESTART_POSTGRES,
    BLOW_CRASH_POSTGRES,
    BLOW_KINDS,
} Blow;

typedef struct {
    Server *server;
    int number;       /* each process has its own */
    int64_t thaws_at; /* an uptime(), or 0 unless it is frozen */
    int64_t rests_until;
} Post;

typedef struct {
    const char *id, *table;
    bool via_stado;
    int owner; /* the number of the server that began its newest run */
} Assignment;

/* Each run is noted in the stand-in's database, in `runs (id, server, started_at, export_id)`. */
typedef struct {
    Rig *rig;
    Havoc havoc;
    GRand *random;
    const char *folder;
    Post posts[FLEET_SERVERS];
    Assignment exports[FLEET_EXPORTS];
    int servers_started, blows[BLOW_KINDS];
} Fleet;

Fleet *fleet_start(GRand *random);
/* Tries to start a run of one export, and lets a moment pass. */
void fleet_work(Fleet *fleet);
void fleet_suffer(Fleet *fleet, Blow blow);
/* Ends the faults, and runs each export once more, to success. */
void fleet_settle(Fleet *fleet);
