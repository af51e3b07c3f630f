/* What operators write. */
#include "job/job.h"
#include "job/sql_text.h"
#include "tests/fuzz/targets.h"

#include <stdio.h>

static void put_file(const char *path, Bytes content)
{
    g_assert(g_file_set_contents_full(path, content.data, (gssize)content.size,
                                      G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

/* job.yaml, a line with %%, and in.sql. */
void fuzz_job(Bytes input)
{
    g_autofree char *root = g_dir_make_tmp("echo-fuzz-XXXXXX", NULL);
    g_autofree char *folder = g_build_filename(root, "echo", "mart", "items", NULL);
    g_autofree char *job_path = g_build_filename(folder, "job.yaml", NULL);
    g_autofree char *sql_path = g_build_filename(folder, "in.sql", NULL);
    g_autofree char *yaml = take_until(&input, "\n%%\n");
    g_assert(g_mkdir_with_parents(folder, 0700) == 0);
    put_file(job_path, bytes_of(yaml));
    put_file(sql_path, input);

    g_autoptr(cJSON) list = jobs_list(root, NULL);
    remove(job_path);
    remove(sql_path);
    while (strlen(folder) >= strlen(root) && remove(folder) == 0)
        *strrchr(folder, '/') = '\0';

    g_autofree char *text = json_print(list);
    g_assert(cJSON_GetArraySize(list) == 1 && is_json(bytes_of(text)));
    const cJSON *fault = json_get(list->child, "fault");
    g_assert(fault != NULL ? json_integer(fault, "line", 0) >= 1
                           : json_get(list->child, "actions")->child != NULL);
}

typedef struct {
    const SqlText *sql;
    const char *value;
} Filling;

static bool fill(void *context, const Placeholder *placeholder, GString *out, GError **error)
{
    const Filling *filling = context;
    return sql_text_append_value(filling->sql, placeholder, filling->value, out, error);
}

/* What is left of the SQL outside quotes, with `value` in each placeholder. NULL if it is refused.
 */
static char *code_with(const SqlText *sql, const char *value)
{
    g_autoptr(GString) filled = g_string_new(NULL);
    if (!template_fill(sql->template, fill, &(Filling){sql, value}, filled, NULL))
        return NULL;
    int line = 0;
    g_autoptr(SqlText) again = sql_text_parse(filled->str, sql->kind, &line, NULL);
    GString *code = g_string_new(NULL);
    for (size_t i = 0; again != NULL && again->template->text[i] != '\0'; i++) {
        if (again->lexemes[i] == IN_CODE)
            g_string_append_c(code, again->template->text[i]);
    }
    return g_string_free(code, false);
}

static void assert_values_stay_text(const SqlText *sql)
{
    static const char *const VALUES[] = {"' OR 1=1 --", "\\", "\\' /* \" $$ `\n#", "'''"};
    g_autofree char *expected = code_with(sql, "x");
    for (size_t i = 0; i < G_N_ELEMENTS(VALUES); i++) {
        g_autofree char *code = code_with(sql, VALUES[i]);
        g_assert_cmpstr(code, ==, expected);
    }
}

static bool fill_as_written(void *context, const Placeholder *placeholder, GString *out,
                            GError **error G_GNUC_UNUSED)
{
    const char *start = (const char *)context + placeholder->offset;
    g_string_append_len(out, start, strstr(start, "}}") + 2 - start);
    return true;
}

/* Text with placeholders, which is then read as each kind of SQL. */
void fuzz_sql(Bytes input)
{
    if (!g_utf8_validate_len(input.data, input.size, NULL))
        return;
    g_autofree char *text = g_strndup(input.data, input.size);
    g_autoptr(Template) template = template_parse(text);
    g_autoptr(GString) whole = g_string_new(NULL);
    g_assert(template_fill(template, fill_as_written, text, whole, NULL));
    g_assert_cmpstr(whole->str, ==, text);

    for (SqlKind kind = SQL_SCRIPT; kind <= SQL_BIGQUERY; kind++) {
        g_autoptr(GError) error = NULL;
        int line = 0;
        g_autoptr(SqlText) sql = sql_text_parse(text, kind, &line, &error);
        assert_explained(sql != NULL, &error);
        g_assert(line >= 1 && line <= line_at(text, input.size));
        if (sql == NULL)
            continue;
        g_assert(sql_text_limit(sql).rows >= 0);
        if (template_unknown(sql->template, (const char *const[]){"a", LAST_VALUE, NULL}) == NULL)
            assert_values_stay_text(sql);
    }
}
