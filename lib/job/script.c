#include "job/script.h"

#include "job/sql_text.h"

/* The patterns are for sql_outline(), where a ; always ends a statement. */
#define STATEMENT "(?:^|;)\\s*+"
#define BEGINS "(?:BEGIN|START)\\b"
#define CONTROLS \
    "(?:BEGIN|START|COMMIT|END|ABORT|ROLLBACK(?![^;]*\\bTO\\b)|PREPARE\\s+TRANSACTION)\\b"
#define CLOSING_COMMIT ";\\s*(?:COMMIT|END)(?:\\s+(?:WORK|TRANSACTION))?[\\s;]*$"

/* The offset of the first match, or -1. */
static int find(const char *pattern, const char *outline)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start = -1;
    if (g_regex_match(regex, outline, 0, &match))
        g_match_info_fetch_pos(match, 0, &start, NULL);
    return start;
}

char *script_without_commit(const char *script)
{
    g_autofree char *outline = sql_outline(script);
    if (find(STATEMENT CONTROLS, outline) < 0)
        return g_strdup(script);
    int commit = find(CLOSING_COMMIT, outline);
    if (commit < 0 || find("^\\s*" BEGINS, outline) < 0)
        return NULL;
    outline[commit] = '\0';
    return find(";\\s*" CONTROLS, outline) < 0 ? g_strndup(script, (size_t)commit) : NULL;
}

bool script_is_upkeep(const char *script)
{
    g_autofree char *outline = sql_outline(script);
    return find(STATEMENT "(?!(?:VACUUM|ANALY[SZ]E|REINDEX|CLUSTER)\\b)[^;]", outline) < 0;
}

/* A table that is made at each run starts empty, and code that we can't see may do anything. */
bool script_may_empty_tables(const char *script)
{
    g_autofree char *outline = sql_outline(script);
    return find("\\bDELETE\\s+FROM\\b|" STATEMENT "(?:(?:TRUNCATE|DROP|CALL|DO)\\b"
                "|CREATE\\s+(?:UNLOGGED\\s+)?TABLE\\s++(?!IF\\b)"
                "|SELECT\\s++(?!pg_)[\\w.\"]+\\s*\\()",
                outline) >= 0;
}
