#include "tests/support/suite.h"

#include "base/http.h"
#include "base/monitor.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { TIMEOUT_SECONDS = 240, MESSAGE_BYTES = 1 << 20 };

typedef struct {
    void *thing;
    GDestroyNotify release;
} Possession;

static Suite *suite;
static GQueue possessions;
static Monitor monitor = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

void *until_test_ends(void *thing, GDestroyNotify release)
{
    HOLD(&monitor);
    g_queue_push_head(&possessions, g_memdup2(&(Possession){thing, release}, sizeof(Possession)));
    return thing;
}

static Possession *last_possession(void)
{
    HOLD(&monitor);
    return g_queue_pop_head(&possessions);
}

static void release_possessions(void)
{
    for (Possession *possession; (possession = last_possession()) != NULL; g_free(possession)) {
        if (possession->thing != NULL)
            possession->release(possession->thing);
    }
}

void suite_register(const TTest *test, int count)
{
    if (suite == NULL)
        suite = suite_create(test->file);
    TCase *tcase = tcase_create(test->name);
    tcase_set_timeout(tcase, TIMEOUT_SECONDS);
    tcase_add_checked_fixture(tcase, NULL, release_possessions);
    tcase_add_loop_test(tcase, test, 0, count);
    suite_add_tcase(suite, tcase);
}

const char *text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *made = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return until_test_ends(made, g_free);
}

const char *scratch_folder(void)
{
    ck_assert_msg(g_getenv("ECHO_TEST_DIR") != NULL, "run the tests through make test");
    char *path = g_build_filename(g_getenv("ECHO_TEST_DIR"), "XXXXXX", NULL);
    ck_assert_ptr_nonnull(g_mkdtemp_full(path, 0755));
    return until_test_ends(path, g_free);
}

const char *write_file(const char *folder, const char *name, const char *content)
{
    const char *path = text("%s/%s", folder, name);
    g_autofree char *parent = g_path_get_dirname(path);
    ck_assert_int_eq(g_mkdir_with_parents(parent, 0755), 0);
    ck_assert(
        g_file_set_contents_full(path, content, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, NULL));
    return path;
}

GRand *seeded_random(void)
{
    const char *seed = g_getenv("ECHO_TEST_SEED");
    return until_test_ends(
        g_rand_new_with_seed(seed != NULL ? (guint32)strtoul(seed, NULL, 10) : 1),
        (GDestroyNotify)g_rand_free);
}

void check_contains(const char *whole, const char *part, bool wanted, const char *file, int line)
{
    ck_assert_msg(whole != NULL && (strstr(whole, part) != NULL) == wanted,
                  "%s:%d: expected %s\"%s\" in: %.20000s", file, line, wanted ? "" : "no ", part,
                  whole != NULL ? whole : "(null)");
}

/* For scripts/with-tally. */
static void tally(int run, int failed)
{
    const char *path = g_getenv("ECHO_TEST_TALLY");
    FILE *file = path != NULL ? fopen(path, "a") : NULL;
    if (file == NULL)
        return;
    fprintf(file, "%d %d\n", run - failed, failed);
    fclose(file);
}

int main(void)
{
    http_setup();
    check_set_max_msg_size(MESSAGE_BYTES);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    tally(srunner_ntests_run(runner), srunner_ntests_failed(runner));
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
