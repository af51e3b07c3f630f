/* Rows as JSON files, on disk or in Cloud Storage: consecutive rows of a slice that have the same
 * path make one. docs/publish.md has the rules. */
#pragma once
#include "destination/destination.h"
#include "destination/files/path.h"
#include "google/google.h"

#define BUCKET_SCHEME "gs://"

/* Everything is borrowed. */
typedef struct {
    const char *to;     /* gs://bucket/prefix, or a folder within `folder`, which may be "" */
    const char *folder; /* ECHO_FILES_DIR, or NULL */
    Google *google;     /* NULL if it is not configured */
    const char *format; /* array, lines or object, in any case; NULL for the first */
    const char *output_path;
    GHashTable *variables;   /* that the path may use beside the columns */
    char *const *partitions; /* the id of each slice; NULL without partitions */
    char **omit;             /* may be NULL */
    bool keep_path_fields;
    GHashTable *taken; /* a set that owns the paths of the run so far, each after its `to` */
} FilesOptions;

bool files_go_to_bucket(const char *to);
/* Copies `options`, and borrows `task`. */
Destination *files_destination_new(Task *task, const FilesOptions *options);
