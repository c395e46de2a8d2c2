#include "analysis/waits/trace/regions.h"

#include "base/hash.h"
#include "model/record.h"

#include <stdlib.h>

uint32_t regions_number(struct regions *regions, const char *name) {
    uint32_t *number = map_insert(&regions->numbers, hash_span(0, span_of(name)));
    if (!number || *number)
        return number ? *number : NO_REGION;
    struct region region = {.name = strdup(name)};
    for (size_t at = 0; at < regions->request->change_count; at++)
        if (strcmp(regions->request->changes[at].target, name) == 0)
            region.changes |= UINT64_C(1) << at;
    if (!region.name || !ARRAY_PUSH(regions->list, region)) {
        free(region.name);
        return NO_REGION;
    }
    regions->used_changes |= region.changes;
    return *number = (uint32_t)regions->list.count;
}

const char *regions_name(const struct regions *regions, uint32_t region) {
    return region == NO_REGION ? NULL : regions->list.items[region - 1].name;
}

void regions_free(struct regions *regions) {
    for (size_t at = 0; at < regions->list.count; at++)
        free(regions->list.items[at].name);
    free(regions->list.items);
    map_free(&regions->numbers);
}

static int64_t last_end(const open_regions *list) {
    return list->items[list->count - 1].end_ns;
}

static void sum_up(region_stack *stack, const struct regions *regions) {
    stack->changes = 0;
    if (stack->inner.count == 0)
        return;
    stack->next_end_ns =
        time_min(last_end(&stack->inner), stack->outer.items[stack->first_outer].end_ns);
    for (size_t at = 0; at < stack->changed.count; at++) {
        const struct open_region *open = &stack->changed.items[at];
        stack->next_end_ns = time_min(stack->next_end_ns, open->end_ns);
        stack->changes |= regions->list.items[open->region - 1].changes;
    }
}

static bool enter_changed(open_regions *changed, struct open_region open) {
    for (size_t at = 0; at < changed->count; at++)
        if (changed->items[at].region == open.region) {
            changed->items[at].end_ns = time_max(changed->items[at].end_ns, open.end_ns);
            return true;
        }
    return ARRAY_PUSH(*changed, open);
}

bool stack_enter(region_stack *stack, const struct regions *regions, uint32_t region,
                 int64_t end_ns) {
    struct open_region open = {end_ns, region};
    open_regions *inner = &stack->inner, *outer = &stack->outer;
    if (region == NO_REGION || !ARRAY_RESERVE(*inner, inner->count + 1) ||
        !ARRAY_RESERVE(*outer, outer->count + 1) ||
        (regions->list.items[region - 1].changes && !enter_changed(&stack->changed, open)))
        return false;
    while (inner->count > 0 && last_end(inner) <= end_ns)
        inner->count--;
    inner->items[inner->count++] = open;
    if (outer->count == 0 || last_end(outer) < end_ns)
        outer->items[outer->count++] = open;
    sum_up(stack, regions);
    return true;
}

void stack_leave(region_stack *stack, const struct regions *regions) {
    int64_t end_ns = stack_next_end(stack);
    open_regions *outer = &stack->outer, *changed = &stack->changed;
    if (stack->inner.count == 0)
        return;
    stack->inner.count -= last_end(&stack->inner) == end_ns;
    stack->first_outer += outer->items[stack->first_outer].end_ns == end_ns;
    if (2 * stack->first_outer >= outer->count) {
        outer->count -= stack->first_outer;
        memmove(outer->items, outer->items + stack->first_outer,
                outer->count * sizeof *outer->items);
        stack->first_outer = 0;
    }
    for (size_t at = changed->count; at-- > 0;)
        if (changed->items[at].end_ns == end_ns)
            changed->items[at] = changed->items[--changed->count];
    sum_up(stack, regions);
}

void stack_free(region_stack *stack) {
    free(stack->inner.items);
    free(stack->outer.items);
    free(stack->changed.items);
}
