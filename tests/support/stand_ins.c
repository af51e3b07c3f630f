#include "tests/support/stand_ins.h"

Rig *rig_on(Database *database)
{
    g_autoptr(GError) error = NULL;
    Rig *rig = until_test_ends(g_new0(Rig, 1), g_free);
    rig->database = database;
    rig->warehouse = database_new();
    rig->fake = fake_start(rig->warehouse->url, 0, &error);
    ck_assert_msg(rig->fake != NULL, "%s", error->message);
    until_test_ends(rig->fake, (GDestroyNotify)fake_stop);
    fake_dataset_put(rig->fake->tables, "acme-data.echo", "US");
    return rig;
}

const char *rig_credentials(const Rig *rig, const char *type)
{
    g_autofree char *file = fake_credentials(rig->fake, type);
    return text("GOOGLE_APPLICATION_CREDENTIALS=%s",
                write_file(scratch_folder(), "key.json", file));
}

const char *const *rig_settings(const Rig *rig, Via via, const char *const *settings)
{
    const char *url = rig->fake->url;
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    if (via & VIA_STADO)
        g_strv_builder_add_many(all, text("STADO_INTEGRATION_API_URL=%s", url),
                                "ECHO_STADO_INTEGRATION_TOKEN=" FAKE_STADO_TOKEN, NULL);
    if (via & VIA_GOOGLE)
        g_strv_builder_add(all, rig_credentials(rig, "service_account"));
    g_strv_builder_add_many(all, text("ECHO_BIGQUERY_URL=%s", url),
                            text("ECHO_STORAGE_URL=%s", url), NULL);
    for (; settings != NULL && *settings != NULL; settings++)
        g_strv_builder_add(all, *settings);
    return until_test_ends(g_strv_builder_end(all), (GDestroyNotify)g_strfreev);
}

Server *rig_serve(Rig *rig, Via via, const char *const *settings)
{
    return rig->server = server_start(rig->database, rig_settings(rig, via, settings));
}

Rig *rig_start(Via via, const char *const *settings)
{
    Rig *rig = rig_on(database_new());
    rig_serve(rig, via, settings);
    return rig;
}

const char *rig_export(Rig *rig, const char *changes)
{
    const char *id = create_export(rig->server, changes);
    const cJSON *export = listed_export(rig->server, id);
    fake_table_make(
        rig->fake->tables,
        text("%s.%s.%s", json_text(export, "project_id"), json_text(export, "dataset_id"),
             json_text(export, "table_id")),
        call(rig->server, 200, "GET", text("/api/warehouse/schema?export_id=%s", id), NULL));
    return id;
}

void rig_table(Rig *rig, const char *table, const char *fields)
{
    g_autofree char *json = g_strdelimit(g_strdup(fields), "'", '"');
    g_autoptr(cJSON) parsed = cJSON_Parse(json);
    ck_assert_msg(parsed != NULL, "not JSON: %s", json);
    fake_table_make(rig->fake->tables, table, parsed);
}

const char *rig_relation(const Rig *rig, const char *table)
{
    return until_test_ends(fake_relation(rig->fake->tables, table), g_free);
}

static bool pass_row(void *to, Bytes row, GError **error)
{
    return pg_copy_put(to, row, error);
}

/* Copies the source's rows beside the table's, as `expected`, in the text that Postgres has for
 * them. Returns the columns that both have. */
static const char *copy_source(Rig *rig, const char *source, const char *relation)
{
    Database *from = database_session(rig->database);
    sql(from, "SET IntervalStyle = iso_8601; SET DateStyle = ISO; SET TimeZone = UTC;"
              "SET extra_float_digits = 1; SET bytea_output = hex");
    g_autoptr(GError) error = NULL;
    g_autoptr(PGresult) shape =
        pg_script(from->pg, text("SELECT * FROM %s LIMIT 0", source), &error);
    ck_assert_msg(shape != NULL, "%s", error->message);
    sql(rig->warehouse, "DROP TABLE IF EXISTS expected; CREATE TEMP TABLE expected (LIKE %s)",
        relation);
    const char *read = "", *written = "";
    for (int i = 0; i < PQnfields(shape); i++) {
        g_autofree char *name = pg_quote_name(PQfname(shape, i));
        g_autofree char *literal = pg_quote_text(PQfname(shape, i));
        const char *column =
            sql(rig->warehouse,
                "SELECT (format_type(atttypid, NULL) LIKE '%%[]')::int, quote_ident(attname)"
                " FROM pg_attribute"
                " WHERE attrelid = 'expected'::regclass AND attname = lower(%s)",
                literal);
        if (*column == '\0')
            continue;
        /* BigQuery reads a NULL array back as an empty one. */
        read = text(*column == '0' ? "%s,%s" : "%s,coalesce(%s::text, '{}')", read, name);
        written = text("%s,%s", written, column + 2);
    }
    ck_assert_msg(*read != '\0', "%s and %s share no column", source, relation);
    Pg *to = rig->warehouse->pg;
    ck_assert_msg(pg_copy_start(to, text("COPY expected (%s) FROM STDIN", written + 1), &error) &&
                      pg_copy_out(from->pg,
                                  text("COPY (SELECT %s FROM %s) TO STDOUT", read + 1, source),
                                  pass_row, to, &error) &&
                      pg_copy_end(to, &error),
                  "%s", error->message);
    g_clear_pointer(&from->pg, pg_close);
    return written + 1;
}

Comparison rig_compare(Rig *rig, const char *source, const char *table)
{
    const char *relation = rig_relation(rig, table), *columns = copy_source(rig, source, relation);
    g_auto(GStrv) counts = g_strsplit(
        sql(rig->warehouse,
            "ANALYZE expected; SELECT (SELECT count(*) FROM expected),"
            " count(*) FILTER (WHERE got.id IS NULL), count(got.id) - count(DISTINCT got.id),"
            " count(*) FILTER (WHERE got.id = sent.id AND NOT record_eq(got.whole, sent.whole)),"
            " count(*) FILTER (WHERE sent.id IS NULL)"
            " FROM (SELECT id, ROW(%s) AS whole FROM expected) sent"
            " FULL JOIN (SELECT id, ROW(%s) AS whole FROM %s) got ON got.id = sent.id",
            columns, columns, relation),
        "|", 0);
    int64_t n[5];
    for (size_t i = 0; i < G_N_ELEMENTS(n); i++)
        n[i] = g_ascii_strtoll(counts[i], NULL, 10);
    return (Comparison){n[0], n[1], n[2], n[3], n[4]};
}

void check_same_rows(Comparison found, int64_t rows, const char *file, int line)
{
    ck_assert_msg(found.source_rows == rows &&
                      found.lost + found.repeated + found.changed + found.foreign == 0,
                  "%s:%d: expected %s rows once each; of %s at the source %s are lost, %s repeated "
                  "and %s changed, and %s others came",
                  file, line, digits(rows).text, digits(found.source_rows).text,
                  digits(found.lost).text, digits(found.repeated).text, digits(found.changed).text,
                  digits(found.foreign).text);
}
