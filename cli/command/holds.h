/* `echo-cli export accept --all`, which the API has no single call for. */
#pragma once
#include "cli/client.h"

/* Accepts the hold of each export that has one, and names each on standard error. Returns those
 * exports as an array, which the caller owns. It stops at the first call that fails. */
cJSON *holds_accept_all(const Client *client, GError **error);
