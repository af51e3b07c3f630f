/* A hook that makes the stand-in fail at random, and notes each page that Stado takes. */
#pragma once
#include "tests/fakes/fake.h"

/* Where a server can be caught: with a page taken and unanswered, or at a job's last byte. */
typedef enum { AMBUSH_NONE, AMBUSH_PAGE, AMBUSH_BEFORE_JOB, AMBUSH_AFTER_JOB } Ambush;

typedef struct {
    atomic_bool calm; /* set it to stop the faults */
    atomic_int stado_faults, google_faults;
    _Atomic Ambush ambush; /* set it to stall the next such request until fake_release() */

    const char *hidden;
    Monitor monitor;
    GRand *random;
    GString *pages;
} Havoc;

/* Each server must reach Stado under "/<its number>", which tells whose page a request is.
 * Google refuses each request that names `hidden`, which may be NULL. */
void havoc_start(Havoc *havoc, Fake *fake, guint32 seed, const char *hidden);
/* Rows for VALUES, in the order that they were answered: (_batch, the server's number, when it
 * came, whether the answer that it was taken was lost or unclear). The caller owns the text. */
char *havoc_pages(Havoc *havoc);
/* Once the stand-in has stopped. */
void havoc_clear(Havoc *havoc);
