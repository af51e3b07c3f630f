/* Loads made-up rows into a new table of a real dataset, reads them back, and deletes the table. */
#include "google/query.h"
#include "tests/support/scenes.h"

static const char *setting(const char *name, bool required)
{
    const char *value = g_getenv(name) != NULL && *g_getenv(name) != '\0' ? g_getenv(name) : NULL;
    ck_assert_msg(value != NULL || !required, "set %s", name);
    return value;
}

/* A query's one row, as "a|b". */
static const char *ask_bigquery(Google *google, const char *project, const char *statement)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Query) query = query_run(google, project, NULL, statement, NULL, &error);
    Bytes page = {0};
    ck_assert_msg(query != NULL && query_next_page(query, &page, NULL, &error), "%s",
                  error->message);
    g_autoptr(cJSON) rows = cJSON_ParseWithLength(page.data, page.size);
    const cJSON *cells = json_get(cJSON_GetArrayItem(rows, 0), "f"), *cell = NULL;
    const char *row = "";
    cJSON_ArrayForEach(cell, cells)
    {
        row = text("%s%s%s", row, cell != cells->child ? "|" : "", json_text(cell, "v"));
    }
    return row;
}

TEST(rows_come_back_from_bigquery_as_they_left)
{
    const char *project = setting("ECHO_LIVE_PROJECT", true),
               *dataset = setting("ECHO_LIVE_DATASET", true);
    GoogleConfig config = {setting("GOOGLE_APPLICATION_CREDENTIALS", true),
                           .bigquery_url = setting("ECHO_BIGQUERY_URL", false)};
    Google *google = until_test_ends(google_new(&config), (GDestroyNotify)google_free);
    Database *database = database_new();
    Server *server = server_start(
        database, WORDS(text("GOOGLE_APPLICATION_CREDENTIALS=%s", config.credentials_path),
                        text("ECHO_BIGQUERY_URL=%s",
                             config.bigquery_url != NULL ? config.bigquery_url : "")));
    const char *table = text("live_test_%s", database->name);
    printf("Loading into %s.%s.%s, which is left there if the test fails.\n", project, dataset,
           table);
    fflush(stdout);

    add_sample_events(database, 1000);
    const char *id = create_export(
        server, text("'project_id':'%s','dataset_id':'%s','table_id':'%s','manage_table':true",
                     project, dataset, table));
    run_loading(server, id, 1000);
    sql(database, "ALTER TABLE web_analytics_events ADD large bigint;"
                  "INSERT INTO web_analytics_events (site_id, event_name, large)"
                  " VALUES ('site', 'event', 9007199254740993)");
    run_loading(server, id, 1);
    run_loading(server, id, 0);

    assert_sql(database,
               ask_bigquery(google, project,
                            text("SELECT COUNT(*), COUNT(DISTINCT id), MAX(large), SUM(revenue),"
                                 " MAX(UNIX_MICROS(received_at)), TO_HEX(MD5(MAX(referrer))),"
                                 " COUNT(JSON_VALUE(properties, '$.ab.exp')) FROM `%s.%s.%s`",
                                 project, dataset, table)),
               "SELECT count(*), count(DISTINCT id), max(large), trim_scale(sum(revenue)),"
               " (extract(epoch FROM max(received_at)) * 1000000)::bigint, md5(max(referrer)),"
               " count(properties #>> '{ab,exp}') FROM web_analytics_events");
    const cJSON *verdict =
        call(server, 200, "POST", "/api/warehouse/verify", text("{'export_id':'%s'}", id));
    ck_assert_msg(json_flag(verdict, "ok"), "%s", printed(verdict));
    assert_count(verdict, "warehouse_rows", 1001);

    g_autofree char *url =
        google_url(google, GOOGLE_BIGQUERY, "/bigquery/v2/projects/{}/datasets/{}/tables/{}",
                   project, dataset, table);
    g_autoptr(GError) error = NULL;
    g_auto(HttpReply) reply = {0};
    GoogleRequest removal = {{"DELETE", .url = url}, .doing = "deleting the table"};
    ck_assert_msg(google_send_json(google, &removal, NULL, &reply, NULL, &error), "%s",
                  error->message);
}
