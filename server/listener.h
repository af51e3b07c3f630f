/* HTTP on libmicrohttpd, with a thread for each connection so that handlers may wait. */
#pragma once
#include "server/call.h"

typedef struct Listener Listener;

/* Serves on the settings' address. Borrows `app`. */
Listener *listener_start(const App *app, GError **error);
/* From now on, new calls get 503. */
void listener_refuse_calls(Listener *listener);
/* Lets the answers that are under way go out, briefly, and closes. Accepts NULL. */
void listener_free(Listener *listener);
