/* The regions of a log by their names, and those that are open in a thread. */
#pragma once

#include "analysis/waits/request.h"
#include "base/map.h"

enum { NO_REGION = 0 };

struct region {
    char *name;
    uint64_t changes; /* a bit for each what_if that names it */
};

struct regions {
    const struct wait_request *request;
    ARRAY_OF(struct region) list; /* region n is item n - 1 */
    struct map numbers;           /* by the hash of the name */
    uint64_t used_changes;
};

/* Returns the number of the region of this name, or NO_REGION if memory runs out. */
uint32_t regions_number(struct regions *regions, const char *name);
/* NULL for NO_REGION. */
const char *regions_name(const struct regions *regions, uint32_t region);
void regions_free(struct regions *regions);

struct open_region {
    int64_t end_ns;
    uint32_t region;
};

typedef ARRAY_OF(struct open_region) open_regions;

/* Regions may overlap without nesting, and very many may be open. So each list keeps only those
 * that can still matter to it, and a step takes constant time on average. Starts as zeros. */
typedef struct {
    open_regions inner; /* the last is the innermost, and ends before the others */
    open_regions outer; /* from `first_outer` on: the outermost, and each that will follow it */
    size_t first_outer;
    open_regions changed; /* each region that a what_if names, with its latest end */
    int64_t next_end_ns;  /* at which any of those changes */
    uint64_t changes;
} region_stack;

/* False if memory runs out. */
bool stack_enter(region_stack *stack, const struct regions *regions, uint32_t region,
                 int64_t end_ns);
/* Drops those that end first. */
void stack_leave(region_stack *stack, const struct regions *regions);
void stack_free(region_stack *stack);

static inline int64_t stack_next_end(const region_stack *stack) {
    return stack->inner.count ? stack->next_end_ns : INT64_MAX;
}

static inline uint32_t stack_outermost(const region_stack *stack) {
    return stack->inner.count ? stack->outer.items[stack->first_outer].region : NO_REGION;
}

static inline uint32_t stack_innermost(const region_stack *stack) {
    return stack->inner.count ? stack->inner.items[stack->inner.count - 1].region : NO_REGION;
}
