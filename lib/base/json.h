/* Strict JSON on cJSON, for API bodies and small replies. Its numbers are doubles, so row data
 * and 64-bit values never pass through them. */
#pragma once
#include "base/error.h"

#include <cJSON.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

enum { JSON_MAX_DEPTH = 64 };

/* Refuses, as ERROR_INVALID, what cJSON would let through or cut short: bad UTF-8, NUL, broken
 * escapes and numbers, trailing text and deep nesting. The caller owns the result. */
cJSON *json_parse(const char *text, size_t size, GError **error);

/* These accept any `object`, NULL too, and their results are borrowed from it. */
cJSON *json_get(const cJSON *object, const char *key);       /* NULL if absent or null */
const char *json_text(const cJSON *object, const char *key); /* NULL unless a string */
bool json_flag(const cJSON *object, const char *key);        /* false unless true */
/* A whole number, given as one or as a string of digits; else `otherwise`. */
int64_t json_integer(const cJSON *object, const char *key, int64_t otherwise);

/* Adds `value` under `key`, or replaces what is there. Takes `value`. */
void json_set(cJSON *object, const char *key, cJSON *value);
/* As a string of digits, which keeps all 64 bits. */
void json_set_integer(cJSON *object, const char *key, int64_t value);
/* Compact text, freed with g_free(). */
char *json_print(const cJSON *value);
/* The strings of an array as a vector, freed with g_strfreev(). NULL unless it is an array. */
char **json_strings(const cJSON *array);
/* A string, or null for NULL. */
cJSON *json_from_text(const char *text);
cJSON *json_from_strings(const char *const *strings, size_t count);
