/* Growing arrays of any type. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define ARRAY_OF(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `wanted` items in all; false if memory runs out. New room is not cleared. */
#define ARRAY_RESERVE(array, wanted)                                                               \
    ((array).capacity >= (wanted) ||                                                               \
     array_grow(&(array).items, &(array).capacity, (wanted), sizeof(__typeof__(*(array).items))))

/* Appends an item; false if memory runs out. */
#define ARRAY_PUSH(array, ...)                                                                     \
    (ARRAY_RESERVE(array, (array).count + 1) &&                                                    \
     ((array).items[(array).count++] = (__VA_ARGS__), true))

/* The array must not be empty. */
#define ARRAY_LAST(array) ((array).items[(array).count - 1])

/* qsort must not get the NULL of an empty array. */
#define ARRAY_SORT(array, compare)                                                                 \
    ((array).count ? qsort((void *)(array).items, (array).count,                                   \
                           sizeof(__typeof__(*(array).items)), (compare))                          \
                   : (void)0)

/* A binary search. `is_before` is an expression in the variable named by `index`, and holds for the
 * first few of `count` indices and no others. Gives the first for which it does not, or `count`. */
#define LOWER_BOUND(count, index, is_before)                                                       \
    __extension__({                                                                                \
        size_t low_ = 0;                                                                           \
        for (size_t high_ = (count); low_ < high_;) {                                              \
            const size_t index = (low_ + high_) / 2;                                               \
            if (is_before)                                                                         \
                low_ = (index) + 1;                                                                \
            else                                                                                   \
                high_ = (index);                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

/* Leaves an empty array that can be used again. */
#define ARRAY_FREE(array)                                                                          \
    (free((void *)(array).items), (array).items = NULL, (array).count = (array).capacity = 0)

bool array_grow(void *address_of_items, size_t *capacity, size_t wanted, size_t item_size);
