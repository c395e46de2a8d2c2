#include "base/map.h"

#include <stdlib.h>
#include <string.h>

/* Open addressing with linear probing. A slot is these words, then the value. */
enum { SLOT_USED, SLOT_KEY, SLOT_VALUE };

static size_t slot_words(const struct map *map) {
    return SLOT_VALUE + (map->value_size + 7) / 8;
}

static uint64_t *slot_at(const struct map *map, size_t index) {
    return map->slots + index * slot_words(map);
}

static size_t home_of(const struct map *map, uint64_t key) {
    uint64_t mixed = key * 0x9e3779b97f4a7c15U;
    return (size_t)((mixed ^ (mixed >> 32)) * 0x9e3779b97f4a7c15U >> 32) & (map->capacity - 1);
}

/* Returns the key's slot, or the free one where it belongs. */
static inline uint64_t *probe(const struct map *map, uint64_t key) {
    for (size_t index = home_of(map, key);; index = (index + 1) & (map->capacity - 1)) {
        uint64_t *slot = slot_at(map, index);
        if (!slot[SLOT_USED] || slot[SLOT_KEY] == key)
            return slot;
    }
}

static bool grow(struct map *map) {
    struct map grown = *map;
    grown.capacity = map->capacity ? map->capacity * 2 : 8;
    grown.slots = calloc(grown.capacity, slot_words(map) * 8);
    if (!grown.slots)
        return false;
    for (size_t index = 0; index < map->capacity; index++) {
        const uint64_t *slot = slot_at(map, index);
        if (slot[SLOT_USED])
            memcpy(probe(&grown, slot[SLOT_KEY]), slot, slot_words(map) * 8);
    }
    uint64_t *old_slots = map->slots;
    map->slots = grown.slots;
    map->capacity = grown.capacity;
    free(old_slots);
    return true;
}

void *map_find(const struct map *map, uint64_t key) {
    if (map->count == 0)
        return NULL;
    uint64_t *slot = probe(map, key);
    return slot[SLOT_USED] ? slot + SLOT_VALUE : NULL;
}

void *map_insert(struct map *map, uint64_t key) {
    if (map->count * 2 >= map->capacity && !grow(map))
        return map_find(map, key);
    uint64_t *slot = probe(map, key);
    if (!slot[SLOT_USED]) {
        slot[SLOT_USED] = 1;
        slot[SLOT_KEY] = key;
        memset(slot + SLOT_VALUE, 0, map->value_size);
        map->count++;
    }
    return slot + SLOT_VALUE;
}

/* Later members of the run move back into the hole, so that no tombstones build up. */
void map_remove(struct map *map, void *value) {
    size_t mask = map->capacity - 1;
    uint64_t *hole = (uint64_t *)value - SLOT_VALUE;
    size_t hole_index = (uint32_t)((size_t)(hole - map->slots) / slot_words(map));
    for (size_t index = (hole_index + 1) & mask;; index = (index + 1) & mask) {
        uint64_t *slot = slot_at(map, index);
        if (!slot[SLOT_USED])
            break;
        if (((index - home_of(map, slot[SLOT_KEY])) & mask) >= ((index - hole_index) & mask)) {
            memcpy(hole, slot, slot_words(map) * 8);
            hole = slot;
            hole_index = index;
        }
    }
    hole[SLOT_USED] = 0;
    map->count--;
}

void *map_next(const struct map *map, size_t *position, uint64_t *key) {
    while (*position < map->capacity) {
        uint64_t *slot = slot_at(map, (*position)++);
        if (!slot[SLOT_USED])
            continue;
        if (key)
            *key = slot[SLOT_KEY];
        return slot + SLOT_VALUE;
    }
    return NULL;
}

void map_free(struct map *map) {
    free(map->slots);
    *map = (struct map){.value_size = map->value_size};
}
