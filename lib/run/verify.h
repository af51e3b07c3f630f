/* Compares an export's source with its BigQuery table, and on request loads what is missing. */
#pragma once
#include "run/runner.h"

typedef struct {
    const char *export_id;
    Instant from; /* INSTANT_MIN for the last 30 days, or all time if the table was made anew */
    Instant to;   /* INSTANT_MAX for now */
    bool repair;
} Verification;

/* The findings in the API's form, for the caller to free. ERROR_CONFLICT while the export runs. */
cJSON *verify(Runner *runner, const Services *services, const Verification *wanted, GError **error);
