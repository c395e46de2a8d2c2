/* A hash table from 64-bit keys to values of one size. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map {
    size_t value_size; /* set by MAP_OF; values are aligned to 8 bytes */
    size_t count, capacity;
    uint64_t *slots;
};

#define MAP_OF(type) ((struct map){.value_size = sizeof(type)})

/* Pointers to values last until the next insertion or removal. */
void *map_find(const struct map *map, uint64_t key);
/* Returns the key's value, zeroed if it is new, or NULL if memory runs out. */
void *map_insert(struct map *map, uint64_t key);
/* Takes a pointer that map_find or map_insert returned. */
void map_remove(struct map *map, void *value);
/* Visits the values in no order, from *position == 0 until NULL. `key` may be NULL. */
void *map_next(const struct map *map, size_t *position, uint64_t *key);
/* Leaves an empty map that can be used again. */
void map_free(struct map *map);

/* A loop over the values, in no order. The outer loop only declares the position. */
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be put in parentheses.
#define FOR_EACH_VALUE(type, value, map)                                                           \
    for (size_t value##_at = 0, value##_once = 1; value##_once; value##_once = 0)                  \
        for (type * value; (value = map_next(map, &value##_at, NULL));)
// NOLINTEND(bugprone-macro-parentheses)
