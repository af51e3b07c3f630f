/* Files that the build compiles into the binary. */
#pragma once
#include <stddef.h>

typedef struct {
    const char *name; /* without its folder */
    size_t size;
    const char *text;
} EmbeddedFile;

/* Sorted by name, and ended by an entry that has none. */
extern const EmbeddedFile migration_files[];
extern const EmbeddedFile web_files[];
