#include "tests/fakes/dialect.h"

#include "tests/fakes/tokens.h"

#define RESERVED                                                                                  \
    "ALL AND ANY ARRAY AS ASC ASSERT_ROWS_MODIFIED AT BETWEEN BY CASE CAST COLLATE CONTAINS "     \
    "CREATE CROSS CUBE CURRENT DEFAULT DEFINE DESC DISTINCT ELSE END ENUM ESCAPE EXCEPT EXCLUDE " \
    "EXISTS EXTRACT FALSE FETCH FOLLOWING FOR FROM FULL GROUP GROUPING GROUPS HASH HAVING IF "    \
    "IGNORE IN INNER INTERSECT INTERVAL INTO IS JOIN LATERAL LEFT LIKE LIMIT LOOKUP MERGE "       \
    "NATURAL NEW NO NOT NULL NULLS OF ON OR ORDER OUTER OVER PARTITION PRECEDING PROTO QUALIFY "  \
    "RANGE RECURSIVE RESPECT RIGHT ROLLUP ROWS SELECT SET SOME STRUCT TABLESAMPLE THEN TO TREAT " \
    "TRUE UNBOUNDED UNION UNNEST USING WHEN WHERE WINDOW WITH WITHIN"
/* Functions that mean the same in Postgres, and those that have a bq_ version there. */
#define SAME_FUNCTIONS                                                                          \
    "ABS ARRAY_AGG BIT_XOR COALESCE COUNT GREATEST LEAST LENGTH LOWER LPAD MAX MIN MOD NULLIF " \
    "RANK REPEAT REPLACE ROW_NUMBER STARTS_WITH STRING_AGG TRIM UPPER"
#define OWN_FUNCTIONS                                                                           \
    "AVG CONCAT COUNTIF DATE DIV FROM_BASE64 FROM_HEX GENERATE_ARRAY IF IFNULL MD5 PARSE_JSON " \
    "JSON_VALUE SHA256 SUBSTR SUM TIMESTAMP TIMESTAMP_MICROS TO_HEX UNIX_MICROS"

static const struct {
    const char *names, *postgres;
} TYPES[] = {
    {"INT64 INT INTEGER BIGINT SMALLINT TINYINT BYTEINT", "bigint"},
    {"STRING", "text"},
    {"FLOAT64", "float8"},
    {"NUMERIC DECIMAL", "numeric"},
    {"BIGNUMERIC BIGDECIMAL", "bignumeric"},
    {"BOOL BOOLEAN", "boolean"},
    {"BYTES", "bytea"},
    {"TIMESTAMP", "timestamptz"},
    {"DATETIME", "timestamp"},
    {"DATE", "date"},
    {"TIME", "time"},
    {"JSON", "jsonb"},
};

typedef struct {
    FakeTables *tables;
    const char *project;
    Translation *out;
    const SqlToken *at;
    unsigned aliases;
} Translator;

void translation_clear(Translation *translation)
{
    if (translation->sql == NULL)
        return;
    g_string_free(translation->sql, true);
    g_ptr_array_unref(translation->tables);
    g_hash_table_unref(translation->spellings);
}

static const char *postgres_type(const SqlToken *token)
{
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++) {
        if (sql_token_in(token, TYPES[i].names))
            return TYPES[i].postgres;
    }
    return NULL;
}

static bool is_name(const SqlToken *token)
{
    return token->kind == SQL_QUOTED_NAME ||
           (token->kind == SQL_WORD && !sql_token_in(token, RESERVED));
}

static bool unexpected(const SqlToken *token, GError **error)
{
    return error_set(error, ERROR_INVALID, "Syntax error: Unexpected %s",
                     token->kind != SQL_END ? token->text : "end of script");
}

/* Writes the text, and moves past `tokens`. */
static bool emit(Translator *translator, const char *text, int tokens)
{
    g_string_append_c(g_string_append(translator->out->sql, text), ' ');
    translator->at += tokens;
    return true;
}

static bool translate_until(Translator *translator, const char *end, bool in_query, GError **error);

static bool translate_group(Translator *translator, GError **error)
{
    bool is_query = sql_token_in(translator->at + 1, "SELECT WITH");
    return emit(translator, "(", 1) && translate_until(translator, ")", is_query, error) &&
           emit(translator, ")", 1);
}

static bool translate_cast(Translator *translator, GError **error)
{
    size_t start = translator->out->sql->len;
    if (!emit(translator, "((", 2) || !translate_until(translator, "AS", false, error))
        return false;
    const char *type = postgres_type(++translator->at);
    if (type == NULL || !sql_token_in(translator->at + 1, ")"))
        return error_set(error, ERROR_INVALID, "Type not found: %s",
                         translator->at->text != NULL ? translator->at->text : "");
    /* These two differ from Postgres's casts. */
    if (g_str_equal(type, "bigint") || g_str_equal(type, "text"))
        g_string_insert(translator->out->sql, (gssize)start + 1,
                        g_str_equal(type, "text") ? "bq_string" : "bq_int64");
    g_autofree char *end = g_strdup_printf(")::%s)", type);
    return emit(translator, end, 2);
}

static bool translate_call(Translator *translator, GError **error)
{
    const SqlToken *name = translator->at;
    if (sql_token_in(name, "CAST"))
        return translate_cast(translator, error);
    if (sql_token_in(name, "EXTRACT")) {
        g_string_append(translator->out->sql, "bq_int64(");
        return emit(translator, "EXTRACT", 1) && translate_group(translator, error) &&
               emit(translator, ")", 0);
    }
    if (sql_token_in(name, OWN_FUNCTIONS))
        g_string_append(translator->out->sql, "bq_");
    else if (!sql_token_in(name, SAME_FUNCTIONS " " RESERVED) || sql_token_in(name, "STRUCT"))
        return error_set(error, ERROR_INVALID, "Function not found in the stand-in: %s",
                         name->text);
    return emit(translator, name->text, 1) && translate_group(translator, error);
}

static bool translate_name(Translator *translator)
{
    char *lower = g_utf8_strdown(translator->at->text, -1);
    g_autofree char *quoted = pg_quote_name(lower);
    g_hash_table_replace(translator->out->spellings, lower, g_strdup(translator->at->text));
    return emit(translator, quoted, 1);
}

/* What follows FROM or JOIN. */
static bool translate_source(Translator *translator, GError **error)
{
    if (sql_token_in(translator->at, "(")) {
        g_autofree char *alias = g_strdup_printf("AS unnamed_%u", translator->aliases++);
        return translate_group(translator, error) &&
               (is_name(translator->at) || sql_token_in(translator->at, "AS") ||
                emit(translator, alias, 0));
    }
    g_autoptr(GString) path = g_string_new(NULL);
    const SqlToken *end = translator->at;
    for (; end->kind != SQL_END && (end == translator->at || end->joined) &&
           (end->kind != SQL_SIGN || sql_token_in(end, ". -"));
         end++)
        g_string_append(path, end->text);
    const char *dot = strchr(path->str, '.');
    if (dot == NULL)
        return true;
    if (strchr(dot + 1, '.') == NULL)
        g_string_prepend(g_string_prepend_c(path, '.'), translator->project);
    g_ptr_array_add(translator->out->tables, g_strdup(path->str));
    g_autofree char *relation = fake_relation(translator->tables, path->str);
    g_string_append(translator->out->sql, "bigquery.");
    return emit(translator, relation, (int)(end - translator->at));
}

static bool translate_word(Translator *translator, bool in_query, GError **error)
{
    const SqlToken *word = translator->at, *next = word + 1;
    if (in_query && sql_token_in(word, "FROM JOIN"))
        return emit(translator, word->text, 1) && translate_source(translator, error);
    if (sql_token_in(next, "("))
        return translate_call(translator, error);
    if (next->kind == SQL_STRING && postgres_type(word) != NULL)
        return emit(translator, postgres_type(word), 1);
    if (sql_token_in(word, "AS") && !is_name(next))
        return unexpected(next, error);
    if (sql_token_in(word, "UNION") && !sql_token_in(next, "ALL DISTINCT"))
        return unexpected(next, error);
    if (sql_token_in(word, "SELECT DISTINCT") && sql_token_in(next, "*"))
        g_hash_table_replace(translator->out->spellings, g_strdup("*"), g_strdup("*"));
    if (is_name(word) && !sql_token_in(word, "OFFSET FIRST LAST") &&
        !(!in_query && sql_token_in(next, "FROM")))
        return translate_name(translator);
    return emit(translator, word->text, 1);
}

static bool translate_next(Translator *translator, bool in_query, GError **error)
{
    const SqlToken *token = translator->at;
    g_autofree char *text = NULL;
    switch (token->kind) {
    case SQL_WORD:
        return translate_word(translator, in_query, error);
    case SQL_QUOTED_NAME:
        return translate_name(translator);
    case SQL_STRING:
        return emit(translator, text = pg_quote_text(token->text), 1);
    case SQL_NUMBER:
        text = g_strconcat(token->text, strpbrk(token->text, ".eE") ? "::float8" : "", NULL);
        return emit(translator, text, 1);
    default:
        if (token->kind == SQL_END || sql_token_in(token, ") ;"))
            return unexpected(token, error);
        if (sql_token_in(token, "("))
            return translate_group(translator, error);
        return emit(translator, sql_token_in(token, "[") ? "ARRAY[" : token->text, 1);
    }
}

/* `end` is NULL for the end of the query. */
static bool translate_until(Translator *translator, const char *end, bool in_query, GError **error)
{
    for (;;) {
        const SqlToken *token = translator->at;
        if (end != NULL ? sql_token_in(token, end)
                        : token[sql_token_in(token, ";")].kind == SQL_END)
            return true;
        if (!translate_next(translator, in_query, error))
            return false;
    }
}

bool translate_query(FakeTables *tables, const char *project, const char *query,
                     Translation *translation, GError **error)
{
    *translation = (Translation){g_string_new(NULL), g_ptr_array_new_with_free_func(g_free),
                                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_autoptr(GArray) tokens = sql_tokens(query, error);
    if (tokens == NULL)
        return false;
    Translator translator = {tables, project, translation, &g_array_index(tokens, SqlToken, 0), 0};
    if (tokens->len == 0 || !sql_token_in(translator.at, "SELECT WITH ("))
        return error_set(error, ERROR_INVALID, "Syntax error: the stand-in runs only SELECT");
    return translate_until(&translator, NULL, true, error);
}
