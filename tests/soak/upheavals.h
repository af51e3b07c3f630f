/* What parts the servers' books from the destination, while the fleet works. */
#pragma once
#include "tests/soak/fleet.h"

typedef enum {
    UPHEAVAL_RECREATE,  /* an export is removed and made again */
    UPHEAVAL_FAIL_OVER, /* to a standby that lacks the last commits */
    UPHEAVAL_RESTORE,   /* from a dump that is a few runs old */
    UPHEAVAL_BACKDATE,  /* rows arrive under the floor */
    UPHEAVAL_KINDS,
} Upheaval;

/* Each kind in turn: `number` counts from 0. */
void upheave(Fleet *fleet, int number);
