/* openapi.yaml, and as much of JSON Schema as it uses. Results live until the test ends. */
#pragma once
#include "base/json.h"

/* Each child of an object or array, which may be NULL. */
#define foreach(each, parent)                                                             \
    for (const cJSON *(each) = (parent) != NULL ? (parent)->child : NULL; (each) != NULL; \
         (each) = (each)->next)

const cJSON *openapi(void);
/* As printed(), which a suite that links the server can't have: their names clash. */
const char *openapi_text(const cJSON *node);
/* The entry of `paths` that covers `path`, whose query is ignored; NULL if there is none. */
const cJSON *openapi_path(const char *path);
/* NULL if the operation takes no body. */
const cJSON *openapi_body_schema(const cJSON *operation);
/* What `node` refers to, if it is a reference. Accepts NULL. */
const cJSON *openapi_follow(const cJSON *node);
/* `schema` with its reference and its allOf worked in. */
const cJSON *openapi_flatten(const cJSON *schema);
/* What is wrong with `value`, or NULL. It is stricter than the standard: a member that the schema
 * does not list is a fault, and a keyword that it does not know fails the test. */
const char *openapi_fault(const cJSON *schema, const cJSON *value);
