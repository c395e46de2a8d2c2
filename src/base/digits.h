/* Numbers for the text formats, in which printf would take most of the time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Enough for put_many_digits and a sign. */
enum { DIGITS_ROOM = 32 };

/* The eight digits of a number below 10^8 as the bytes of one word, first digit lowest. Each step
 * splits every lane in two with a multiplication in place of a division. */
static inline uint64_t eight_digits(uint64_t number) {
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t high = (fours * 10486 >> 20) & 0x0000007f0000007fU;
    uint64_t twos = high | (fours - high * 100) << 16;
    high = (twos * 103 >> 10) & 0x000f000f000f000fU;
    return high | (twos - high * 10) << 8;
}

/* Writes up to 7 bytes past the digits. */
static inline char *put_digits(char *out, uint64_t number, bool leading_zeros) {
    uint64_t digits = eight_digits(number);
    int zeros = leading_zeros ? 0 : __builtin_ctzll(digits) / 8;
    digits = (digits | 0x3030303030303030U) >> zeros * 8;
    memcpy(out, &digits, sizeof digits);
    return out + 8 - zeros;
}

static inline char *put_many_digits(char *out, uint64_t number) {
    const uint64_t eight = 100000000;
    if (number >= eight * eight)
        out = put_digits(out, number / eight / eight, false);
    if (number >= eight)
        out = put_digits(out, number / eight % eight, number >= eight * eight);
    return put_digits(out, number % eight, number >= eight);
}

/* Takes 0 too. */
static inline char *put_count(char *out, uint64_t count) {
    if (count >= 10)
        return put_many_digits(out, count);
    *out = (char)('0' + count);
    return out + 1;
}

/* Sites are hashes. As text, they keep their digits in programs that read numbers as doubles. */
static inline char *put_site(char *out, uint64_t site) {
    out = stpcpy(out, "0x");
    for (int shift = 60; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[site >> shift & 15];
    return out;
}
