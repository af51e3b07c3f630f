/* The progress bar: a thread that follows an export's running report, on standard error. */
#pragma once
#include "cli/client.h"

typedef struct Meter Meter;

/* NULL unless standard error is a terminal. It borrows both arguments. A run that ends within the
 * first half second costs no call and shows nothing. */
Meter *meter_start(const Client *client, const char *export_id);
/* Wipes the bar. Accepts NULL. */
void meter_end(Meter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Meter, meter_end)
