#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

FILE *scratch_open(GError **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "echo-warehouse-XXXXXX", NULL);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0) {
        scratch_failed(error);
        return NULL;
    }
    unlink(path);
    return fdopen(descriptor, "w+");
}

bool scratch_failed(GError **error)
{
    const char *cause = g_strerror(errno);
    return error_set(error, ERROR_FAILED,
                     "cannot use a temporary file in %s: %s; make room there, or set TMPDIR",
                     g_get_tmp_dir(), cause);
}
