#include "format/values.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { LONGEST_ESCAPE = 6, BLOCK = 16, STRETCH = 16 << 10 };

char *put_hex(char *out, const void *data, size_t size)
{
    static const char DIGITS[] = "0123456789abcdef";
    for (const unsigned char *byte = data; size > 0; size--, byte++) {
        *out++ = DIGITS[*byte >> 4];
        *out++ = DIGITS[*byte & 15];
    }
    return out;
}

static inline char *put_character(char *out, char character)
{
    static const char SHORT_ESCAPES[256] = {['"'] = '"',  ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r',
                                            ['\t'] = 't', ['\b'] = 'b',  ['\f'] = 'f'};
    unsigned char code = (unsigned char)character;
    if (SHORT_ESCAPES[code] != 0) {
        *out++ = '\\';
        character = SHORT_ESCAPES[code];
    } else if (code < ' ') {
        return put_hex(mempcpy(out, "\\u00", 4), &code, 1);
    }
    *out = character;
    return out + 1;
}

static char *put_escaped(char *out, const char *in, const char *end)
{
#ifdef __SSE2__
    /* Copies a block whole, then keeps it up to the first byte that needs an escape. */
    while (end - in >= BLOCK) {
        __m128i block = _mm_loadu_si128((const __m128i *)in);
        _mm_storeu_si128((__m128i *)out, block);
        __m128i control =
            _mm_cmpeq_epi8(_mm_subs_epu8(block, _mm_set1_epi8(' ' - 1)), (__m128i){0});
        __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(block, _mm_set1_epi8('"')),
                                     _mm_cmpeq_epi8(block, _mm_set1_epi8('\\')));
        int special = _mm_movemask_epi8(_mm_or_si128(control, marks));
        int plain = special == 0 ? BLOCK : __builtin_ctz((unsigned)special);
        in += plain;
        out += plain;
        if (special != 0)
            out = put_character(out, *in++);
    }
#endif
    while (in < end)
        out = put_character(out, *in++);
    return out;
}

void append_json_string(GString *out, Bytes text)
{
    /* In stretches, so that room for the worst case stays small beside a large value. */
    char *at = bytes_reserve(out, LONGEST_ESCAPE * MIN(text.size, STRETCH) + 2);
    *at++ = '"';
    for (; text.size > STRETCH; text = (Bytes){text.data + STRETCH, text.size - STRETCH}) {
        bytes_written(out, put_escaped(at, text.data, text.data + STRETCH));
        at = bytes_reserve(out, LONGEST_ESCAPE * STRETCH + 1);
    }
    at = put_escaped(at, text.data, text.data + text.size);
    *at++ = '"';
    bytes_written(out, at);
}

static const char *check_text(Bytes value, const Style *style)
{
    bool sound = !style->check_utf8 || g_utf8_validate_len(value.data, value.size, NULL);
    return sound ? NULL : "the text is not valid UTF-8";
}

const char *write_text(GString *out, Bytes value, const Style *style)
{
    append_json_string(out, value);
    return check_text(value, style);
}

const char *write_json(GString *out, Bytes value, const Style *style)
{
    if (style->json_as_string)
        return write_text(out, value, style);
    /* A line break in valid JSON can only be white space, and a row must stay on one line. */
    char *at = bytes_reserve(out, value.size);
    for (size_t i = 0; i < value.size; i++)
        *at++ = (char)(value.data[i] == '\n' || value.data[i] == '\r' ? ' ' : value.data[i]);
    bytes_written(out, at);
    return check_text(value, style);
}

const char *write_jsonb(GString *out, Bytes value, const Style *style)
{
    if (value.size < 2 || value.data[0] != 1)
        return MALFORMED_VALUE;
    Bytes text = {value.data + 1, value.size - 1};
    if (style->json_as_string)
        return write_text(out, text, style);
    bytes_append(out, text.data, text.size);
    return check_text(text, style);
}

const char *write_uuid(GString *out, Bytes value, const Style *style G_GNUC_UNUSED)
{
    static const size_t GROUPS[] = {4, 2, 2, 2, 6};
    if (value.size != 16)
        return MALFORMED_VALUE;
    char *at = bytes_reserve(out, 38);
    for (size_t i = 0; i < G_N_ELEMENTS(GROUPS); value.data += GROUPS[i++]) {
        *at++ = i == 0 ? '"' : '-';
        at = put_hex(at, value.data, GROUPS[i]);
    }
    *at++ = '"';
    bytes_written(out, at);
    return NULL;
}

const char *write_bytea(GString *out, Bytes value, const Style *style G_GNUC_UNUSED)
{
    int state = 0, saved = 0;
    char *at = bytes_reserve(out, (value.size / 3 + 2) * 4 + 2);
    *at++ = '"';
    at += g_base64_encode_step((const guchar *)value.data, value.size, false, at, &state, &saved);
    at += g_base64_encode_close(false, at, &state, &saved);
    *at++ = '"';
    bytes_written(out, at);
    return NULL;
}
