/* The states that a thread has open while its records are read, and lists of some of them. */
#pragma once

#include "analysis/context/record_keys.h"

enum state_role { ROLE_CALL, ROLE_REGION, ROLE_NESTED_ATTRIBUTE, ROLE_ATTRIBUTE };

struct active_state {
    uint64_t number; /* rises in the order in which states begin */
    int64_t start_ns, end_ns;
    uint32_t name, slot; /* no other open state has that slot */
    enum state_role role;
    bool is_folded;    /* polls, whose time is only a part of their length */
    bool is_nested;    /* it is in its thread's `nested` */
    bool is_separate;  /* it is in its thread's `separate` */
    const char *value; /* if the criteria name it, or it is nested and is work */
    /* Of a separate one, in the present stretch: */
    uint32_t group;
    int64_t inclusive_ns, exclusive_ns;
    uint64_t memos[3]; /* the visitor's own; 0 at first */

    int64_t inside_ns;
    struct record_facts facts; /* if the criteria group each call */
    uint32_t met;
    char *own_value; /* the copy behind `value`, or behind the file of the facts */
    struct active_state *next_spare;
};

/* In the order in which they began. Starts as zeros. */
struct state_list {
    ARRAY_OF(struct active_state *) slots;
    size_t first;
};

static inline size_t state_list_count(const struct state_list *list) {
    return list->slots.count - list->first;
}

static inline struct active_state *state_list_at(const struct state_list *list, size_t index) {
    return list->slots.items[list->first + index];
}

/* False if memory runs out. */
bool state_list_add(struct state_list *list, struct active_state *state);
/* It is quickest near either end, and does nothing if the state is not in the list. */
void state_list_remove(struct state_list *list, const struct active_state *state);
void state_list_free(struct state_list *list);
