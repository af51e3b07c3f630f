/* The BigQuery table of an export that goes straight to Google. */
#include "tests/support/load_jobs.h"

static Rig *managed_rig(const char **id)
{
    Rig *rig = rig_start(VIA_GOOGLE, NULL);
    add_sample_events(rig->database, 20);
    *id = create_export(rig->server, "'manage_table':true");
    return rig;
}

static const char *table_member(const Rig *rig, const char *key)
{
    g_autoptr(cJSON) table = fake_table_get(rig->fake->tables, EVENTS_TABLE);
    return member(table, key);
}

/* Makes the table anew, with one piece of its schema's text replaced. */
static void remake_table(Rig *rig, const char *id, const char *piece, const char *replacement)
{
    g_autoptr(GString) fields = g_string_new(printed(
        call(rig->server, 200, "GET", text("/api/warehouse/schema?export_id=%s", id), NULL)));
    ck_assert_msg(g_string_replace(fields, piece, replacement, 1) == 1, "%s", fields->str);
    fake_table_drop(rig->fake->tables, EVENTS_TABLE);
    rig_table(rig, EVENTS_TABLE, fields->str);
}

TEST(a_missing_table_fails_the_run_with_steps_that_work)
{
    Rig *rig = rig_start(VIA_GOOGLE, NULL);
    add_sample_events(rig->database, 20);
    const char *id = create_export(rig->server, "");
    const cJSON *report =
        run_failing(rig->server, id, "echo-cli export schema web_analytics_events");
    assert_error(report, "bq mk");
    assert_error(report, "--manage-table");
    ck_assert_uint_eq(fake_calls(rig->fake, "tables.insert"), 0);

    Outcome schema = cli(rig->server, WORDS("schema", "web_analytics_events"));
    rig_table(rig, EVENTS_TABLE, schema.out);
    run_loading(rig->server, id, 20);
    assert_delivered(rig, 20);
}

TEST(a_missing_dataset_is_named)
{
    Rig *rig = rig_start(VIA_GOOGLE, NULL);
    run_failing(rig->server,
                create_export(rig->server, "'dataset_id':'nowhere','manage_table':true"),
                "Not found: Dataset acme-data:nowhere");
}

static const char *const JSON_HOLDERS[] = {"\"JSON\"", "\"STRING\""};

TEST_EACH(jsonb_is_encoded_once_for_the_column_that_is_there, JSON_HOLDERS)
{
    const char *id;
    Rig *rig = google_rig(20, NULL, &id);
    sql(rig->database,
        "ALTER TABLE web_analytics_events ALTER properties DROP NOT NULL;"
        "INSERT INTO web_analytics_events (site_id, event_name, properties)"
        " SELECT 's', 'e', unnest(ARRAY['\"text\"', 'null', NULL, '[1.10, {}]']::jsonb[])");
    remake_table(rig, id, "\"JSON\"", JSON_HOLDERS[_i]);
    run_loading(rig->server, id, 24);
    assert_delivered(rig, 24);
}

TEST(every_type_arrives_in_a_managed_table)
{
    const char *id;
    Rig *rig = managed_rig(&id);
    sql(rig->database,
        "ALTER TABLE web_analytics_events ADD a boolean DEFAULT true,"
        " ADD b bigint DEFAULT 9223372036854775807, ADD c float8 DEFAULT '-Infinity',"
        " ADD d float8 DEFAULT 0.30000000000000004, ADD e numeric DEFAULT 1e-38,"
        " ADD f timestamp DEFAULT '0001-01-01 00:00:00.000001', ADD g date DEFAULT '9999-12-31',"
        " ADD h time DEFAULT '23:59:59.999999', ADD i bytea DEFAULT '\\x00ff',"
        " ADD j text[] DEFAULT '{\"a,\\\"b\",\"\"}', ADD k bigint[], ADD l jsonb[] DEFAULT '{1,\"{}\"}',"
        " ADD m interval DEFAULT '1 year -2 days', ADD \"Mixed Case\" inet DEFAULT '::1'");
    run_loading(rig->server, id, 20);
    assert_delivered(rig, 20);
}

TEST(a_managed_table_is_partitioned_by_day_and_gains_new_columns)
{
    const char *id;
    Rig *rig = managed_rig(&id);
    add_events(rig->database, 1, "'1999-01-01'"); /* too old to stream into such a table */
    run_loading(rig->server, id, 21);
    assert_contains(table_member(rig, "timePartitioning"), "\"DAY\"");
    assert_contains(table_member(rig, "timePartitioning"), "\"received_at\"");

    sql(rig->database,
        "ALTER TABLE web_analytics_events ADD plan text, DROP country;"
        "INSERT INTO web_analytics_events (site_id, event_name, plan) VALUES ('s', 'e', 'pro')");
    run_loading(rig->server, id, 1);
    assert_sql(rig->warehouse, "pro|20", "SELECT max(plan), count(country) FROM " EVENTS);
    assert_delivered(rig, 22);
}

TEST(a_first_load_may_span_more_days_than_one_job_can)
{
    const char *id;
    Rig *rig = managed_rig(&id);
    add_events(rig->database, 4500, "now() - i * interval '1 day'");
    run_loading(rig->server, id, 4520);
    assert_delivered(rig, 4520);
}

TEST(lost_replies_to_making_and_widening_a_table_do_no_harm)
{
    const char *id;
    Rig *rig = managed_rig(&id);
    fake_inject(rig->fake, .call = "tables.insert", .times = 1, .serve = true, .status = 503);
    fake_inject(rig->fake, .call = "tables.patch", .times = 1, .serve = true, .hang_up = true);
    run_loading(rig->server, id, 20);
    sql(rig->database, "ALTER TABLE web_analytics_events ADD plan text");
    add_events(rig->database, 1, "now()");
    run_loading(rig->server, id, 1);
    assert_contains(table_member(rig, "schema"), "\"plan\"");
    assert_delivered(rig, 21);
}

TEST(a_column_is_never_retyped)
{
    const char *id;
    Rig *rig = managed_rig(&id);
    run_loading(rig->server, id, 20);
    const char *before = table_member(rig, "schema");
    sql(rig->database,
        "ALTER TABLE web_analytics_events ALTER duration_ms TYPE text, ADD plan text");
    add_events(rig->database, 1, "now()");
    run_failing(rig->server, id, "duration_ms");
    ck_assert_str_eq(table_member(rig, "schema"), before);
    ck_assert_str_eq(load_jobs(rig), "20");
}

TEST(a_table_that_is_not_managed_is_left_as_it_is)
{
    const char *id;
    Rig *rig = google_rig(20, NULL, &id);
    sql(rig->database, "ALTER TABLE web_analytics_events ADD plan text");
    run_failing(rig->server, id, "plan (STRING)");
    ck_assert_uint_eq(fake_calls(rig->fake, "tables.patch"), 0);
    fit_table(rig, id);
    run_loading(rig->server, id, 20);
}

TEST_TIMES(a_table_that_is_gone_or_made_anew_fails_every_run, 2)
{
    Rig *rig = rig_start(VIA_GOOGLE, NULL);
    add_sample_events(rig->database, 20);
    const char *id = rig_export(rig, _i == 0 ? "" : "'manage_table':true");
    run_loading(rig->server, id, 20);
    fake_table_drop(rig->fake->tables, EVENTS_TABLE);
    run_failing(rig->server, id, "is gone");
    fit_table(rig, id);
    run_failing(rig->server, id, "made anew");
    add_events(rig->database, 1, "now()");
    assert_error(run_failing(rig->server, id, "made anew"), "--repair");
    ck_assert_str_eq(load_jobs(rig), "20");
}

TEST(a_table_made_anew_between_two_jobs_fails_the_run)
{
    const char *id;
    Rig *rig = google_rig(20, WORDS("ECHO_LOAD_JOB_ROWS=10"), &id);
    fake_inject(rig->fake, .call = "upload.last", .skip = 1, .times = 1, .stall = true);
    start_export(rig->server, id);
    wait_until(fake_stalled(rig->fake) == 1, 60);
    fake_table_drop(rig->fake->tables, EVENTS_TABLE);
    fit_table(rig, id);
    fake_release(rig->fake);
    assert_error(await_report(rig->server, id, 60), "made anew");
    run_failing(rig->server, id, "made anew");
}

TEST(a_table_made_anew_before_any_row_is_no_loss)
{
    Rig *rig = rig_start(VIA_GOOGLE, NULL);
    const char *id = rig_export(rig, "");
    run_loading(rig->server, id, 0);
    fake_table_drop(rig->fake->tables, EVENTS_TABLE);
    fit_table(rig, id);
    add_events(rig->database, 5, "now()");
    run_loading(rig->server, id, 5);
    run_loading(rig->server, id, 0);
}

TEST(any_location_and_any_legal_name_work)
{
    Rig *rig = rig_start(VIA_GOOGLE, NULL);
    add_sample_events(rig->database, 20);
    fake_dataset_put(rig->fake->tables, "example.com:acme-data.Echo_2", "asia-northeast1");
    const char *id =
        create_export(rig->server, "'project_id':'example.com:acme-data','dataset_id':"
                                   "'Echo_2','table_id':'żółw 事件-1','manage_table':true");
    run_loading(rig->server, id, 20);
    assert_same_rows(rig, "web_analytics_events", "example.com:acme-data.Echo_2.żółw 事件-1", 20);
}

TEST(a_row_that_bigquery_refuses_is_named_and_its_job_not_repeated)
{
    const char *id;
    Rig *rig = google_rig(20, NULL, &id);
    remake_table(rig, id, "\"name\":\"country\"", "\"name\":\"country\",\"maxLength\":\"2\"");
    hide_length_limits(rig);
    const char *row = sql(rig->database, "UPDATE web_analytics_events SET country = 'Poland'"
                                         " WHERE duration_ms = 13 RETURNING id");
    assert_error(run_failing(rig->server, id, text("row %s, column country", row)), "max_bad_rows");
    ck_assert_str_eq(load_jobs(rig), "invalid");
    assert_lacks(server_log(rig->server), "Poland");

    change_export(rig->server, id, "'max_bad_rows':1");
    const cJSON *report = run_export(rig->server, id, "done");
    assert_count(report, "source_rows", 20);
    assert_count(report, "rejected_rows", 1);
    assert_same_rows(rig, "(SELECT * FROM web_analytics_events WHERE duration_ms <> 13) sound",
                     EVENTS_TABLE, 19);
}

TEST_TIMES(many_rows_that_are_too_long_cost_no_job_or_say_why_the_run_ends, 2)
{
    const char *id;
    Rig *rig = google_rig(200, NULL, &id);
    remake_table(rig, id, "\"name\":\"country\"", "\"name\":\"country\",\"maxLength\":\"2\"");
    sql(rig->database,
        "UPDATE web_analytics_events SET country = CASE WHEN duration_ms <= 60 THEN 'Poland' ELSE 'Łó' END");
    change_export(rig->server, id, "'max_bad_rows':100");
    if (_i == 1) {
        hide_length_limits(rig);
        run_failing(rig->server, id, "50 load jobs have failed");
    }
    const cJSON *report = run_export(rig->server, id, "done");
    assert_count(report, "loaded_rows", 140);
    assert_warns(report, "set aside: 60");
    if (_i == 0)
        ck_assert_str_eq(load_jobs(rig), "140");
}

TEST(a_dataset_that_moved_does_not_stop_the_export_for_good)
{
    const char *id;
    Rig *rig = google_rig(50, NULL, &id);
    fake_inject(rig->fake, .call = "upload.last", .status = 403, .reason = "accessDenied");
    run_export(rig->server, id, "failed");
    fake_mend(rig->fake);
    fake_dataset_put(rig->fake->tables, "acme-data.echo", "EU");
    run_loading(rig->server, id, 50);
}

TEST(an_export_that_is_made_again_is_told_that_it_inherits)
{
    const char *id;
    Rig *rig = google_rig(20, NULL, &id);
    assert_no_warning(run_loading(rig->server, id, 20));
    call(rig->server, 200, "DELETE", text(EXPORTS "?export_id=%s", id), NULL);
    id = create_export(rig->server, "");
    assert_contains(printed(call(rig->server, 200, "POST", "/api/warehouse/check",
                                 text("{'export_id':'%s'}", id))),
                    "inherits");
    run_loading(rig->server, id, 0);
}

TEST(a_managed_table_goes_to_google_even_beside_stado)
{
    Rig *rig = rig_start(VIA_BOTH, NULL);
    add_events(rig->database, 3, "now()");
    const char *id = create_export(rig->server, "'manage_table':true");
    assert_no_warning(run_loading(rig->server, id, 3));
    ck_assert_str_eq(json_text(listed_export(rig->server, id), "via"), "google");
}
