/* Sorts Google's refusals by their reason. For the files of this folder. */
#pragma once
#include "google/google.h"

/* Turns a refusal into the error that google_try() describes. Always returns false. */
bool google_refused(const GoogleRequest *request, const HttpReply *reply, GError **error);
