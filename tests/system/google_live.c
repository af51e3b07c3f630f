/* Keeps `make test-live` in working order, against the stand-in. */
#include "tests/support/load_jobs.h"

TEST(it_refuses_to_start_without_its_settings)
{
    Outcome refused = run_program(WORDS("make", "test-live"), WORDS("ECHO_LIVE_PROJECT=acme-data"));
    ck_assert_int_ne(refused.status, 0);
    assert_contains(refused.err, "Set ECHO_LIVE_DATASET GOOGLE_APPLICATION_CREDENTIALS");
}

TEST(its_round_trip_passes_and_leaves_no_table)
{
    Rig *rig = rig_on(NULL);
    Outcome trip =
        run_program(WORDS(built("tests/live/round_trip")),
                    rig_settings(rig, VIA_GOOGLE,
                                 WORDS("ECHO_LIVE_PROJECT=acme-data", "ECHO_LIVE_DATASET=echo",
                                       text("ECHO_TEST_POSTGRES=%s", rig->warehouse->cluster_url),
                                       text("ECHO_TEST_BUILD=%s", built(".")),
                                       text("ECHO_TEST_DIR=%s", scratch_folder()))));
    ck_assert_msg(trip.status == 0, "%s%s", trip.out, trip.err);
    ck_assert_str_eq(load_jobs(rig), "1000,1");
    assert_sql(rig->warehouse, "0", "SELECT count(*) FROM stand_in.tables");
}
