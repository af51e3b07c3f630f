/* The forms of each BigQuery type that streaming inserts and load jobs accept. */
#pragma once
#include "base/json.h"
#include "tests/fakes/span.h"

typedef enum { FAKE_STREAMING, FAKE_LOAD } FakePath;

typedef struct FakeScalar FakeScalar;

/* The legacy name of a type, in any of its spellings; NULL if BigQuery has no such type. */
const char *fake_type_name(const char *type);
/* For a field of a table's resource, other than a record. */
FakeScalar *fake_scalar_new(const cJSON *field, FakePath path);
void fake_scalar_free(FakeScalar *scalar);
/* Replaces `out` with the value as Postgres reads it. Returns why it is refused, or NULL. */
const char *fake_scalar_read(const FakeScalar *scalar, Bytes value, GString *out);
