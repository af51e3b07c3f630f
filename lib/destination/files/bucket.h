/* Objects in Cloud Storage. Each is put together in a scratch file, and uploaded once it is whole.
 */
#pragma once
#include "destination/files/writer.h"
#include "google/storage.h"

/* Their names start with `prefix`. Borrows `google` and `content_type`. */
Writer *bucket_writer_new(Task *task, Google *google, const char *bucket, const char *prefix,
                          const char *content_type);
