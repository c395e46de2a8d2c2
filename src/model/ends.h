/* The ends of open states, the earliest first, so that many open states cost no more than a few. */
#ifndef MODEL_ENDS_H
#define MODEL_ENDS_H

#include "base/array.h"

#include <stdint.h>

struct state_end {
    int64_t ns;
    union { /* the user's own */
        void *state;
        uint32_t place;
    };
};

/* A binary heap. Starts as zeros; free its items. */
typedef ARRAY_OF(struct state_end) state_ends;

/* INT64_MAX if there is none. */
static inline int64_t ends_earliest(const state_ends *ends) {
    return ends->count ? ends->items[0].ns : INT64_MAX;
}

/* False if memory runs out. */
static inline bool ends_add(state_ends *ends, struct state_end end) {
    if (!ARRAY_RESERVE(*ends, ends->count + 1))
        return false;
    size_t at = ends->count++;
    for (; at && ends->items[(at - 1) / 2].ns > end.ns; at = (at - 1) / 2)
        ends->items[at] = ends->items[(at - 1) / 2];
    ends->items[at] = end;
    return true;
}

/* Removes the earliest, which must exist. */
static inline struct state_end ends_take(state_ends *ends) {
    struct state_end *heap = ends->items, earliest = heap[0], moved = heap[--ends->count];
    size_t at = 0;
    for (size_t child = 1; child < ends->count; at = child, child = 2 * at + 1) {
        child += child + 1 < ends->count && heap[child + 1].ns < heap[child].ns;
        if (heap[child].ns >= moved.ns)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
    return earliest;
}

#endif
