/* Integers as stored: LEB128 varints, zigzag for signed values, and fixed little-endian words. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "mpelog needs a little-endian machine");

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum { VARINT_MAX_SIZE = 10 };

static inline uint64_t zigzag(int64_t value) {
    return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t unzigzag(uint64_t value) {
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

/* Sums and differences of values from a file, which may be anything, wrap around. */
static inline int64_t wrapping_add(int64_t left, int64_t right) {
    return (int64_t)((uint64_t)left + (uint64_t)right);
}

static inline int64_t wrapping_subtract(int64_t left, int64_t right) {
    return (int64_t)((uint64_t)left - (uint64_t)right);
}

/* Needs VARINT_MAX_SIZE bytes of room, and returns the end of what it wrote. Time differences lie
 * around the edge between one byte and two, so neither this nor the reader branches there. */
static inline uint8_t *varint_put(uint8_t *out, uint64_t value) {
    for (; UNLIKELY(value >= 1 << 14); value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    unsigned is_long = value >= 0x80;
    uint16_t both = (uint16_t)((value & 0x7f) | is_long << 7 | (value >> 7) << 8);
    memcpy(out, &both, sizeof both);
    return out + 1 + is_long;
}

/* Reads a span of bytes. Past its end every read gives zeros and sets `overrun`. */
struct cursor {
    const uint8_t *at, *end;
    bool overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size) {
    const uint8_t *start = data;
    return (struct cursor){.at = start, .end = size ? start + size : start};
}

static inline size_t cursor_left(const struct cursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}

static inline uint64_t cursor_varint(struct cursor *cursor) {
    if (!UNLIKELY(cursor_left(cursor) < 2 || (cursor->at[0] & cursor->at[1] & 0x80))) {
        unsigned low = cursor->at[0], is_long = low >> 7, high = cursor->at[1] & (0 - is_long);
        cursor->at += 1 + is_long;
        return (low & 0x7f) | high << 7;
    }
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->overrun = true;
    return 0;
}

static inline int64_t cursor_signed(struct cursor *cursor) {
    return unzigzag(cursor_varint(cursor));
}

/* Returns the next `size` bytes, or NULL if there are fewer. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size) {
    if (size > cursor_left(cursor)) {
        cursor->at = cursor->end;
        cursor->overrun = true;
        return NULL;
    }
    const uint8_t *taken = cursor->at;
    if (size)
        cursor->at += size;
    return taken;
}

/* Bytes that belong to someone else, with no terminator. */
struct span {
    const char *data;
    size_t size;
};

static inline struct span span_of(const char *text) {
    return (struct span){text ? text : "", text ? strlen(text) : 0};
}

/* Reads a varint length and that many bytes. */
static inline struct span cursor_span(struct cursor *cursor) {
    uint64_t size = cursor_varint(cursor);
    const uint8_t *data = cursor_take(cursor, size);
    return data ? (struct span){(const char *)data, size} : (struct span){"", 0};
}
