/* Small pieces of the per-row path, inlined. */
#pragma once
#include <endian.h>
#include <glib.h>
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
