/* Small pieces of the per-row path, inlined. */
#pragma once
#include <endian.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Borrowed bytes. */
typedef struct {
    const char *data;
    size_t size;
} Bytes;

static inline Bytes bytes_of(const char *text)
{
    return (Bytes){text, strlen(text)};
}

/* The bytes of a variable. */
#define BYTES_OF(variable) ((Bytes){(const char *)&(variable), sizeof(variable)})

static inline Bytes bytes_in(const GString *text)
{
    return (Bytes){text->str, text->len};
}

/* `bytes` without its first `count`. */
static inline Bytes bytes_after(Bytes bytes, size_t count)
{
    return (Bytes){bytes.data + count, bytes.size - count};
}

static inline bool bytes_equal(Bytes one, Bytes other)
{
    return one.size == other.size && memcmp(one.data, other.data, one.size) == 0;
}

/* Borrows `bytes` for the call. Returning false ends what called it. */
typedef bool (*BytesHandler)(void *context, Bytes bytes, GError **error);

/* Where the next `size` bytes of `text` may be written. bytes_written() makes them count. */
static inline char *bytes_reserve(GString *text, size_t size)
{
    size_t length = text->len;
    if (G_UNLIKELY(text->allocated_len - length <= size))
        g_string_set_size(text, length + size)->len = length;
    return text->str + length;
}

static inline void bytes_written(GString *text, char *end)
{
    *end = '\0';
    text->len = (size_t)(end - text->str);
}

static inline void bytes_append(GString *text, const char *data, size_t size)
{
    bytes_written(text, mempcpy(bytes_reserve(text, size), data, size));
}

static inline void bytes_add(GString *text, Bytes more)
{
    bytes_append(text, more.data, more.size);
}

typedef struct {
    char text[24];
} Digits;

/* A number as text: `digits(n).text` lives to the end of the full expression. */
static inline Digits digits(int64_t number)
{
    Digits result;
    g_snprintf(result.text, sizeof result.text, "%" G_GINT64_FORMAT, number);
    return result;
}

/* Postgres's binary integers: big-endian and unaligned. */

static inline int16_t read_int16(const char *at)
{
    uint16_t raw;
    memcpy(&raw, at, sizeof raw);
    return (int16_t)be16toh(raw);
}

static inline int32_t read_int32(const char *at)
{
    uint32_t raw;
    memcpy(&raw, at, sizeof raw);
    return (int32_t)be32toh(raw);
}

static inline int64_t read_int64(const char *at)
{
    uint64_t raw;
    memcpy(&raw, at, sizeof raw);
    return (int64_t)be64toh(raw);
}

/* An integer of 2, 4 or 8 bytes. */
static inline int64_t read_integer(Bytes value)
{
    if (value.size == 2)
        return read_int16(value.data);
    return value.size == 4 ? read_int32(value.data) : read_int64(value.data);
}
