/* The routes' handlers, by the file of their resource. */
#pragma once
#include "server/call.h"

/* exports.c */
bool list_exports(Call *call, GError **error);
bool create_export(Call *call, GError **error);
bool change_export(Call *call, GError **error);
bool remove_export(Call *call, GError **error);

/* runs.c */
bool list_runs(Call *call, GError **error);
bool start_run(Call *call, GError **error);
bool cancel_run(Call *call, GError **error);
bool run_due_exports(Call *call, GError **error);

/* schema.c */
bool show_schema(Call *call, GError **error);

/* screen.c */
bool show_screen(Call *call, GError **error);

/* health.c */
bool show_health(Call *call, GError **error);
