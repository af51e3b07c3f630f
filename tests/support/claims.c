#include "tests/support/claims.h"

#include "store/leases.h"
#include "store/migrate.h"
#include "tests/support/suite.h"

Bench bench_new(void)
{
    Bench bench = {.database = database_new()};
    Semaphore *limit = until_test_ends(semaphore_new(3), (GDestroyNotify)semaphore_free);
    bench.pool = until_test_ends(pool_new("the test's", bench.database->url, limit),
                                 (GDestroyNotify)pool_free);
    ck_assert(migrate(bench.database->url, NULL));
    Claim claim = {.export_id = sql(bench.database,
                                    "INSERT INTO warehouse_exports (job, every_hours, created_by)"
                                    " VALUES ('a.b.c', 1, 'ops') RETURNING id")};
    bench.run =
        until_test_ends(run_claim(bench.pool, &claim, NULL, NULL, NULL), (GDestroyNotify)run_free);
    return bench;
}
