/* Binary heaps of any type, kept in an ARRAY_OF. items[0] is the top: no other item precedes it.
 *
 *     typedef ARRAY_OF(struct job) job_heap;
 *     static inline bool is_due_sooner(const struct job *left, const struct job *right) {...}
 *     DEFINE_HEAP(jobs, job_heap, is_due_sooner)
 *
 * defines these functions, with the comparison inlined:
 *
 *     bool jobs_push(job_heap *, struct job)           false if memory runs out
 *     struct job jobs_pop(job_heap *)                  removes the top, which must exist
 *     void jobs_replace_top(job_heap *, struct job)    a pop and a push, at the cost of the pop
 *
 * A heap starts as zeros, and its owner frees `items`. Equal items leave in no particular order. */
#pragma once

#include "base/array.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses. */
#define HEAP_ITEM(heap_type) __typeof__(*((heap_type *)0)->items)

#define DEFINE_HEAP(prefix, heap_type, precedes)                                                   \
    __attribute__((unused)) static inline bool prefix##_push(heap_type *heap,                      \
                                                             HEAP_ITEM(heap_type) item) {          \
        if (!ARRAY_RESERVE(*heap, heap->count + 1))                                                \
            return false;                                                                          \
        HEAP_ITEM(heap_type) *items = heap->items;                                                 \
        size_t at = heap->count++;                                                                 \
        for (; at && precedes(&item, &items[(at - 1) / 2]); at = (at - 1) / 2)                     \
            items[at] = items[(at - 1) / 2];                                                       \
        items[at] = item;                                                                          \
        return true;                                                                               \
    }                                                                                              \
                                                                                                   \
    __attribute__((always_inline)) static inline void prefix##_replace_top(                        \
        heap_type *heap, HEAP_ITEM(heap_type) item) {                                              \
        HEAP_ITEM(heap_type) *items = heap->items;                                                 \
        size_t at = 0, count = heap->count;                                                        \
        for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {                    \
            child += child + 1 < count && precedes(&items[child + 1], &items[child]);              \
            if (!precedes(&items[child], &item))                                                   \
                break;                                                                             \
            items[at] = items[child];                                                              \
        }                                                                                          \
        items[at] = item;                                                                          \
    }                                                                                              \
                                                                                                   \
    __attribute__((unused)) static inline HEAP_ITEM(heap_type) prefix##_pop(heap_type *heap) {     \
        HEAP_ITEM(heap_type) top = heap->items[0];                                                 \
        heap->count--;                                                                             \
        prefix##_replace_top(heap, heap->items[heap->count]);                                      \
        return top;                                                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
