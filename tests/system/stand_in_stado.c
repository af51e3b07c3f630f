/* The other suites rely on the stand-in to be strict, and on the comparison to notice harm. */
#include "tests/support/stand_ins.h"

static Answer insert(const Rig *rig, const char *bearer, const char *table, const char *rows)
{
    return call_as(&(Server){.url = rig->fake->url}, bearer, "POST",
                   "/api/integration/content/google.bigquery.insert",
                   text("{'projectId':'acme-data','datasetId':'echo','tableId':'%s','rows':[%s]}",
                        table, rows));
}

TEST(the_comparison_counts_each_kind_of_harm)
{
    Rig *rig = rig_start(VIA_STADO, NULL);
    add_sample_events(rig->database, 5000);
    run_export(rig->server, rig_export(rig, ""), "done");
    assert_delivered(rig, 5000);
    sql(rig->warehouse, "DELETE FROM " EVENTS " WHERE duration_ms <= 2;"
                        "INSERT INTO " EVENTS " SELECT * FROM " EVENTS " WHERE duration_ms <= 5;"
                        "UPDATE " EVENTS " SET url = NULL WHERE duration_ms BETWEEN 6 AND 9;"
                        "INSERT INTO " EVENTS " (id) VALUES ('stranger')");
    Comparison found = rig_compare(rig, "web_analytics_events", EVENTS_TABLE);
    ck_assert(found.lost == 2 && found.repeated == 3 && found.changed == 4 && found.foreign == 1);
}

TEST(values_are_kept_or_refused_as_streaming_inserts_do)
{
    static const struct {
        const char *type, *value, *stored; /* NULL if it is refused */
    } CASES[] = {
        {"INT64", "'-9223372036854775808'", "-9223372036854775808"},
        {"INT64", "9007199254740993", "9007199254740992"},
        {"INT64", "'9223372036854775808'", NULL},
        {"INT64", "1.5", NULL},
        {"FLOAT64", "0.30000000000000004", "0.30000000000000004"},
        {"FLOAT64", "'-Infinity'", "-Infinity"},
        {"NUMERIC", "'1.1234567890'", "1.1234567890"},
        {"NUMERIC", "'1.1234567891'", NULL},
        {"NUMERIC", "'1e29'", NULL},
        {"BIGNUMERIC", "'1e38'", "100000000000000000000000000000000000000"},
        {"BIGNUMERIC", "'6e38'", NULL},
        {"BOOL", "'yes'", NULL},
        {"BYTES", "'AP8='", "\\x00ff"},
        {"BYTES", "'AP8'", NULL},
        {"DATE", "'2027-02-29'", NULL},
        {"TIME", "'24:00:00'", NULL},
        {"DATETIME", "'2027-01-02 03:04:05Z'", NULL},
        {"TIMESTAMP", "'2027-01-02T03:04:05.1234567Z'", NULL},
        {"JSON", "'{\\'a\\':12345678901234567890}'", "{\"a\": 12345678901234567890}"},
        {"JSON", "{'a':1}", NULL},
        {"STRING", "'\\ud83d\\ude00\\n\\\\'", "😀\n\\"},
        {"STRING", "['a']", NULL},
        {"STRING','mode':'REPEATED", "['a\\'','']", "{\"a\\\"\",\"\"}"},
        {"STRING','mode':'REPEATED", "[null]", NULL},
        {"STRING','mode':'REQUIRED", "null", NULL},
    };
    Rig *rig = rig_on(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        const char *name = text("t%zu", i), *table = text("acme-data.echo.%s", name);
        rig_table(rig, table, text("[{'name':'v','type':'%s'}]", CASES[i].type));
        Answer answer = insert(rig, FAKE_STADO_TOKEN, name,
                               text("{'insertId':'a','json':{'v':%s}}", CASES[i].value));
        ck_assert_msg(answer.status == (CASES[i].stored != NULL ? 200 : 422), "%s: %s",
                      CASES[i].value, answer.body);
        ck_assert_str_eq(sql(rig->warehouse, "SELECT v FROM \"%s\"", table),
                         CASES[i].stored != NULL ? CASES[i].stored : "");
    }
}

TEST(requests_are_refused_as_stado_does)
{
    const char *row = "{'insertId':'a','json':{'id':1}}";
    Rig *rig = rig_on(NULL);
    rig_table(rig, EVENTS_TABLE, "[{'name':'id','type':'INT64'}]");
    ck_assert_int_eq(insert(rig, "wrong", "events", row).status, 401);
    ck_assert_int_eq(insert(rig, FAKE_STADO_TOKEN, "other", row).status, 404);
    ck_assert_int_eq(insert(rig, FAKE_STADO_TOKEN, "events", "{'json':{},'x':1}").status, 400);
    Answer refused =
        insert(rig, FAKE_STADO_TOKEN, "events", text("%s,{'insertId':'b','json':{'x':1}}", row));
    assert_contains(refused.body, "no such field: x");
    assert_contains(refused.body, "{\"index\":0,\"errors\":[{\"reason\":\"stopped\"");

    fake_inject(rig->fake, .call = "stado.insert", .skip = 1, .times = 1, .serve = true,
                .status = 502);
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(insert(rig, FAKE_STADO_TOKEN, "events", row).status, i == 1 ? 502 : 200);
    ck_assert_str_eq(
        sql(rig->warehouse, "SELECT count(*), min(_insert_id), min(_json) FROM " EVENTS),
        "3|a|{\"id\":1}");
    rig->fake->stado_body_cap = 50;
    ck_assert_int_eq(insert(rig, FAKE_STADO_TOKEN, "events", row).status, 413);
}
