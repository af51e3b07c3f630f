/* Every row once, whatever goes wrong, where the server can read each table. */
#include "tests/soak/soak.h"
#include "tests/support/suite.h"

TEST(every_row_arrives_once_through_any_faults)
{
    ck_assert_msg(soak(true), "rows were lost, changed or repeated");
}
