/* The ends of open states, the earliest first, so that many open states cost no more than a few. */
#pragma once

#include "base/heap.h"

#include <stdint.h>

struct state_end {
    int64_t ns;
    union { /* the user's own */
        void *state;
        uint32_t place;
    };
};

typedef ARRAY_OF(struct state_end) state_ends;

static inline bool ends_sooner(const struct state_end *left, const struct state_end *right) {
    return left->ns < right->ns;
}

DEFINE_HEAP(ends, state_ends, ends_sooner)

/* INT64_MAX if there is none. */
static inline int64_t ends_earliest(const state_ends *ends) {
    return ends->count ? ends->items[0].ns : INT64_MAX;
}
