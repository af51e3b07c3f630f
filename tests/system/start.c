#include "tests/support/server.h"

TEST(a_run_with_no_route_names_what_to_set)
{
    Database *database = database_new();
    Server *server = server_start(database, NULL);
    add_sample_events(database, 10);
    const cJSON *report = run_export(server, create_export(server, ""), "failed");
    assert_contains(json_text(report, "error"), "STADO_INTEGRATION_API_URL");
}
