/* What one thread has open, and the names that it has used lately. */
#pragma once

#include "api/caliper/attributes.h"
#include "record/calls/call.h"

enum { LABEL_CACHE_BITS = 8 };

struct entry {
    struct label *label;
    uint64_t logged_in; /* the number of the run that has its begin, or 0 */
    const char *given;  /* the pointer by which a region was named */
    cali_variant_t value;
    struct bytes copy; /* of a borrowed value; kept for the next entry in this place */
};

struct stack {
    ARRAY_OF(struct entry) entries;
    size_t excess; /* begins that found no room, and whose ends are passed over */
};

struct cached_label {
    struct label *label;
    const char *literal; /* an address that will always hold its text, or NULL */
};

struct thread_stacks {
    struct stack regions;
    ARRAY_OF(struct stack) attributes; /* by id */
    struct bytes room;
    struct cached_label region_cache[1 << LABEL_CACHE_BITS], attribute_cache[1 << LABEL_CACHE_BITS];
};

extern _Thread_local struct thread_stacks *own_stacks
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* From now on a thread that ends calls `end_open`, if it logs, and then frees its stacks. */
void thread_stacks_at_exit(void (*end_open)(void));
struct thread_stacks *thread_stacks_create(void);

/* NULL if memory runs out. */
static inline struct thread_stacks *thread_stacks_get(void) {
    return UNLIKELY(!own_stacks) ? thread_stacks_create() : own_stacks;
}

static inline struct cached_label *cache_slot(struct cached_label *cache, uint64_t key) {
    return &cache[key * 0x9e3779b97f4a7c15U >> (64 - LABEL_CACHE_BITS)];
}

/* Any label may stand in any place, so its text must be compared. */
static inline bool cache_holds(const struct cached_label *slot, const char *name) {
    return slot->label && strcmp(slot->label->text, name) == 0;
}

struct label *cache_look_up_slowly(struct cached_label *cache, const char *name,
                                   struct label *(*find)(const char *name));

/* Most names are literals, which their address finds with no hashing. */
static inline struct label *cache_look_up(struct cached_label *cache, const char *name,
                                          struct label *(*find)(const char *name)) {
    const struct cached_label *known = cache_slot(cache, (uintptr_t)name);
    if (UNLIKELY(known->literal != name) && !cache_holds(known, name))
        return cache_look_up_slowly(cache, name, find);
    return known->label;
}

bool stack_grow(struct stack *stack);

/* NULL, which is counted, if there is no room. */
static inline struct entry *stack_push(struct stack *stack) {
    if (UNLIKELY(stack->entries.count == stack->entries.capacity || stack->excess) &&
        !stack_grow(stack))
        return NULL;
    return &stack->entries.items[stack->entries.count++];
}

/* NULL if nothing is open, or if what is had no room. */
static inline struct entry *stack_top(const struct stack *stack) {
    return stack->entries.count && !stack->excess ? &stack->entries.items[stack->entries.count - 1]
                                                  : NULL;
}
