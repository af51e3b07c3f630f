/* Posts alerts to the webhook from a thread of its own, so that a dead webhook harms no run. */
#pragma once
#include "postgres/pool.h"

typedef struct Alerter Alerter;

/* Borrows both. NULL if `url` is; the other calls accept that. */
Alerter *alerter_new(Pool *pool, const char *url);
/* Notes what an export's run has just changed, before another run can change it back. */
void alerter_notice(Alerter *alerter, const char *export_id);
void alerter_free(Alerter *alerter);
