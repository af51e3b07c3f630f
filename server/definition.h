/* Checks what a caller says an export should be. Each result is an object for store/exports.h,
 * which the caller owns; a refusal names the first bad field. */
#pragma once
#include "server/call.h"

#define TARGET_FIELDS "source project_id dataset_id table_id"
#define SELECTION_FIELDS "columns exclude hash"
/* Those that an export of a source has, and a job does not, but for its two ends. */
#define OPTION_FIELDS "via manage_table start_from " SELECTION_FIELDS " new_columns max_bad_rows"
#define DEFINITION_FIELDS TARGET_FIELDS " every_hours created_by paused " OPTION_FIELDS
#define CHANGE_FIELDS "every_hours paused " OPTION_FIELDS " accept reset"

cJSON *definition_read(const Call *call, GError **error);
/* every_hours and created_by may be left out, and the source is not looked at. */
cJSON *definition_read_draft(const Call *call, GError **error);
/* Only the source and its selection. */
cJSON *definition_read_selection(const Call *call, GError **error);
cJSON *definition_read_changes(const Call *call, const Export *export, GError **error);

/* The export that export_id names, or else the one that `read` makes of the fields. */
Export *definition_or_export(const Call *call, cJSON *(*read)(const Call *call, GError **error),
                             GError **error);
