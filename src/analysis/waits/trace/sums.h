/* Sums of time that cannot overflow, and lists of them by a key such as a rank. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/map.h"

struct keyed_time {
    uint64_t key;
    int64_t ns;
};

typedef ARRAY_OF(struct keyed_time) keyed_times;

/* A sum over many ranks could overflow, and stops at the largest time instead. */
static inline void add_time(int64_t *sum, int64_t ns) {
    if (__builtin_add_overflow(*sum, ns, sum))
        *sum = INT64_MAX;
}

/* Adds to a map of int64_t. False if memory runs out. */
static inline bool add_time_at(struct map *sums, uint64_t key, int64_t ns) {
    int64_t *sum = map_insert(sums, key);
    if (sum)
        add_time(sum, ns);
    return sum;
}

int64_t rounded_ns(double ns);

/* Leaves out what is not above 0. */
void times_add(keyed_times *list, uint64_t key, int64_t ns, struct error *error);
/* From a map of int64_t, which it frees. */
keyed_times times_from_map(struct map *sums, struct error *error);
/* Largest first, and then by key. */
void times_sort(keyed_times *list);
