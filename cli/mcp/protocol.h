/* The Model Context Protocol's JSON-RPC. It keeps no state, so it serves both the revisions that
 * open with `initialize` and those whose every request names its version. */
#pragma once
#include "base/bytes.h"
#include "cli/client.h"

enum { MCP_LARGEST_MESSAGE = 1 << 20 };

/* The reply to one line of any bytes, without a line break, or NULL if none is due. Freed with
 * g_free(). */
char *mcp_reply(const Client *client, Bytes line);
