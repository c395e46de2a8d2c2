/* 64-bit hashes for tables and identities. They are not checksums, and not cryptographic. */
#pragma once

#include "base/varint.h"

static inline uint64_t hash_word(uint64_t seed, uint64_t word) {
    uint64_t mixed = (seed ^ (seed >> 29)) * 0x9e3779b97f4a7c15U + word + 1;
    mixed = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93U;
    mixed = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93U;
    return mixed ^ (mixed >> 32);
}

static inline uint64_t hash_span(uint64_t seed, struct span span) {
    uint64_t hash = hash_word(seed, span.size);
    for (size_t at = 0; at < span.size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, span.data + at, span.size - at < 8 ? span.size - at : 8);
        hash = hash_word(hash, word);
    }
    return hash;
}
