#include "tests/support/footprint.h"

int64_t resident_kilobytes(const Server *server)
{
    g_autofree char *status = NULL;
    ck_assert(g_file_get_contents(text("/proc/%d/status", server->pid), &status, NULL, NULL));
    return g_ascii_strtoll(strstr(status, "VmRSS:") + strlen("VmRSS:"), NULL, 10);
}

int open_descriptors(const Server *server)
{
    g_autoptr(GDir) listing = g_dir_open(text("/proc/%d/fd", server->pid), 0, NULL);
    ck_assert_ptr_nonnull(listing);
    int count = 0;
    while (g_dir_read_name(listing) != NULL)
        count++;
    return count;
}
