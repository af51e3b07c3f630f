/* What publish.c and publish_run.c share. */
#pragma once
#include "job/action.h"

#define BUCKET_SCHEME "gs://"

/* Whether `to` is in Cloud Storage. */
bool publishes_to_bucket(const Action *action);
bool publish_run(const Action *action, Progress *progress, GError **error);
bool publish_rehearse(const Action *action, Progress *progress, GError **error);
