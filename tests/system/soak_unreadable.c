/* The soak with Stado's tables hidden from the server's Google account. */
#include "tests/soak/soak.h"
#include "tests/support/suite.h"

TEST(only_pages_in_doubt_are_repeated_through_any_faults)
{
    ck_assert_msg(soak(false), "rows were lost, changed or repeated");
}
