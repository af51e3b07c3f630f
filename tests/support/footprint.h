/* What a server takes of the machine. Any failure fails the test. */
#pragma once
#include "tests/support/server.h"

/* A setting under which AddressSanitizer ends the server once it holds more than that. */
#define MEMORY_CAP(megabytes) \
    "ASAN_OPTIONS=exitcode=99:quarantine_size_mb=1:hard_rss_limit_mb=" #megabytes

int64_t resident_kilobytes(const Server *server);
int open_descriptors(const Server *server);
