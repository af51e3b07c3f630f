/* The socket that the server listens on. */
#pragma once
#include "base/error.h"

/* `address` is ECHO_LISTEN's host:port. Returns the descriptor, for the caller to close, or -1. */
int socket_listen(const char *address, GError **error);
