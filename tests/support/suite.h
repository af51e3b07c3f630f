/* Check tests that register themselves. A file of them, linked with suite.c, is a program. */
#pragma once
#include <check.h>
#include <glib.h>
#include <stdbool.h>

/* A test that runs `count` times, with `_i` counting from 0. */
#define TEST_TIMES(name, count)                                      \
    static void name(int _i);                                        \
    __attribute__((constructor)) static void register_##name(void)   \
    {                                                                \
        static const TTest test = {#name, name, __FILE__, __LINE__}; \
        suite_register(&test, (int)(count));                         \
    }                                                                \
    static void name(int _i G_GNUC_UNUSED)

#define TEST(name) TEST_TIMES(name, 1)
#define TEST_EACH(name, table) TEST_TIMES(name, G_N_ELEMENTS(table))

void suite_register(const TTest *test, int count);

/* Calls `release(thing)` when the test has passed, the last registered first. Returns `thing`.
 * Everything that the files of this folder return is freed this way. */
void *until_test_ends(void *thing, GDestroyNotify release);
/* A string that lives until the test ends. */
const char *text(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* A new folder, removed with the rest of the test run's files. */
const char *scratch_folder(void);
/* Writes the file, making its folders. Returns its path. */
const char *write_file(const char *folder, const char *name, const char *content);
/* Seeded by ECHO_TEST_SEED, or else by a constant. */
GRand *seeded_random(void);

#define assert_contains(whole, part) check_contains(whole, part, true, __FILE__, __LINE__)
#define assert_lacks(whole, part) check_contains(whole, part, false, __FILE__, __LINE__)
void check_contains(const char *whole, const char *part, bool wanted, const char *file, int line);

/* Fails the test unless `condition` comes true in time. */
#define wait_until(condition, seconds)                                                 \
    for (gint64 deadline_ = g_get_monotonic_time() + (gint64)(seconds)*G_USEC_PER_SEC; \
         !(condition); g_usleep(20000))                                                \
    ck_assert_msg(g_get_monotonic_time() < deadline_, "waited in vain for %s", #condition)
