#include "base/array.h"

#include <string.h>

bool array_grow(void *address_of_items, size_t *capacity, size_t wanted, size_t item_size) {
    size_t grown = *capacity ? *capacity * 2 : 4;
    if (grown < wanted)
        grown = wanted;
    void *items;
    memcpy(&items, address_of_items, sizeof items);
    items = reallocarray(items, grown, item_size);
    if (!items)
        return false;
    memcpy(address_of_items, &items, sizeof items);
    *capacity = grown;
    return true;
}
