/* Which call a request is, and what serves it. */
#pragma once
#include "tests/fakes/fake.h"

/* Sets the exchange's `call` and `ids`. */
void fake_route(Exchange *exchange);

void serve_stado_insert(Exchange *exchange);
