/* Rows as JSON files: consecutive rows of a slice that have the same path make one. */
#pragma once
#include "destination/destination.h"
#include "destination/files/path.h"
#include "destination/files/writer.h"

typedef struct {
    const char *name, *content_type;
    const char *start, *between, *end; /* `between` is NULL if a file holds one row */
} FileFormat;

/* The first is the default. Ended by one without a name. */
extern const FileFormat FILE_FORMATS[];

/* Everything is borrowed. */
typedef struct {
    Writer *writer;
    const FileFormat *format;
    const Encoder *encoder;
    const PathMaker *paths;
    char *const *partitions; /* the id of each slice; NULL without partitions */
    const char *destination; /* what tells the writer's root from others */
    GHashTable *taken;       /* a set that owns the destinations and paths of the run so far */
    const char *advice;      /* what to do about a path that comes again */
} Filing;

Sink *files_sink_new(const Filing *filing);
