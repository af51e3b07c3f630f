#include "tests/fakes/span.h"

enum { DEEPEST = 520 };

/* Each skip_*() returns where its token ends, or NULL if that is malformed. */

static const char *skip_space(const char *at)
{
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
        at++;
    return at;
}

static const char *skip_digits(const char *at)
{
    const char *start = at;
    while (g_ascii_isdigit(*at))
        at++;
    return at > start ? at : NULL;
}

static const char *skip_number(const char *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : skip_digits(at);
    if (at != NULL && *at == '.')
        at = skip_digits(at + 1);
    if (at != NULL && (*at == 'e' || *at == 'E'))
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

/* The number in the \uXXXX at `at`, or -1. */
static int code_unit(const char *at)
{
    int unit = at[0] == '\\' && at[1] == 'u' ? 0 : -1;
    for (int i = 2; i < 6 && unit >= 0; i++)
        unit = g_ascii_isxdigit(at[i]) ? unit * 16 + g_ascii_xdigit_value(at[i]) : -1;
    return unit;
}

static const char *skip_escape(const char *at, gunichar *meaning)
{
    static const char LETTERS[] = "\"\\/bfnrt", MEANINGS[] = "\"\\/\b\f\n\r\t";
    const char *letter = memchr(LETTERS, at[1], sizeof LETTERS - 1);
    int unit = letter != NULL ? MEANINGS[letter - LETTERS] : code_unit(at);
    *meaning = (gunichar)unit;
    if (letter != NULL)
        return at + 2;
    if (unit < 0xD800 || unit > 0xDFFF)
        return unit >= 0 ? at + 6 : NULL;
    int low = code_unit(at + 6);
    *meaning = (gunichar)(0x10000 + (unit - 0xD800) * 0x400 + (low - 0xDC00));
    return unit < 0xDC00 && low >= 0xDC00 && low <= 0xDFFF ? at + 12 : NULL;
}

static const char *skip_string(const char *at)
{
    gunichar meaning;
    if (*at++ != '"')
        return NULL;
    while (at != NULL && *at != '"') {
        if ((unsigned char)*at < ' ')
            return NULL;
        at = *at == '\\' ? skip_escape(at, &meaning) : at + 1;
    }
    return at != NULL ? at + 1 : NULL;
}

static const char *skip_value(const char *at, int depth);

static const char *skip_members(const char *at, int depth)
{
    char close = *at == '{' ? '}' : ']';
    if (*skip_space(at + 1) == close)
        return skip_space(at + 1) + 1;
    do {
        at = skip_space(at + 1);
        if (close == '}') {
            if ((at = skip_string(at)) == NULL || *(at = skip_space(at)) != ':')
                return NULL;
            at = skip_space(at + 1);
        }
        if ((at = skip_value(at, depth + 1)) == NULL)
            return NULL;
    } while (*(at = skip_space(at)) == ',');
    return *at == close ? at + 1 : NULL;
}

static const char *skip_word(const char *at, const char *word)
{
    return strncmp(at, word, strlen(word)) == 0 ? at + strlen(word) : NULL;
}

static const char *skip_value(const char *at, int depth)
{
    switch (*at) {
    case '{':
    case '[':
        return depth < DEEPEST ? skip_members(at, depth) : NULL;
    case '"':
        return skip_string(at);
    case 't':
        return skip_word(at, "true");
    case 'f':
        return skip_word(at, "false");
    case 'n':
        return skip_word(at, "null");
    default:
        return skip_number(at);
    }
}

static Bytes value_at(const char *at)
{
    const char *start = skip_space(at), *end = skip_value(start, 0);
    return end != NULL ? (Bytes){start, (size_t)(end - start)} : (Bytes){0};
}

Bytes span_parse(Bytes text)
{
    Bytes value =
        g_utf8_validate_len(text.data, text.size, NULL) ? value_at(text.data) : (Bytes){0};
    bool whole = value.data != NULL && skip_space(value.data + value.size) == text.data + text.size;
    return whole ? value : (Bytes){0};
}

bool span_next(Span *span)
{
    const char *at = span->value.data != NULL ? skip_space(span->value.data + span->value.size)
                                              : span->whole.data;
    if (*at == '}' || *at == ']' || (span->value = value_at(at + 1)).data == NULL)
        return false;
    if (*span->whole.data == '{') {
        span->key = span->value;
        span->value = value_at(skip_space(span->key.data + span->key.size) + 1);
    }
    return true;
}

bool span_is(Bytes value, const char *text)
{
    return value.size == strlen(text) && memcmp(value.data, text, value.size) == 0;
}

const char *span_read(Bytes value, GString *out)
{
    g_string_truncate(out, 0);
    if (*value.data != '"')
        return g_string_append_len(out, value.data, (gssize)value.size)->str;
    for (const char *at = value.data + 1, *end = value.data + value.size - 1; at && at < end;) {
        const char *escape = memchr(at, '\\', (size_t)(end - at));
        g_string_append_len(out, at, (escape != NULL ? escape : end) - at);
        if (escape == NULL)
            break;
        gunichar meaning;
        at = skip_escape(escape, &meaning);
        g_string_append_unichar(out, meaning != 0 ? meaning : 0x2400); /* Postgres has no NUL */
    }
    return out->str;
}
