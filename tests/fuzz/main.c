/* libFuzzer's entry. ECHO_FUZZ_TARGET names the target. */
#include "base/http.h"
#include "tests/fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static Fuzz *start(void)
{
    http_setup();
    for (const FuzzTarget *target = FUZZ_TARGETS; target->name != NULL; target++) {
        if (g_strcmp0(target->name, g_getenv("ECHO_FUZZ_TARGET")) == 0)
            return target->run;
    }
    g_error("ECHO_FUZZ_TARGET must name a folder of tests/fuzz/seeds");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Fuzz *run;
    if (run == NULL)
        run = start();
    run((Bytes){(const char *)data, size});
    return 0;
}
