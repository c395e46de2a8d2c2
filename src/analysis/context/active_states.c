#include "analysis/context/active_states.h"

#include <stdlib.h>
#include <string.h>

static void move_slots(struct state_list *list, size_t to, size_t from, size_t count) {
    memmove((void *)(list->slots.items + to), (void *)(list->slots.items + from),
            count * sizeof(struct active_state *));
}

bool state_list_add(struct state_list *list, struct active_state *state) {
    size_t count = state_list_count(list);
    if (list->first > count) {
        move_slots(list, 0, list->first, count);
        list->first = 0;
        list->slots.count = count;
    }
    return ARRAY_PUSH(list->slots, state);
}

void state_list_remove(struct state_list *list, const struct active_state *state) {
    size_t count = state_list_count(list);
    if (count && state_list_at(list, count - 1) == state) {
        list->slots.count--;
        return;
    }
    size_t low = LOWER_BOUND(count, at, state_list_at(list, at)->number < state->number);
    if (low == count || state_list_at(list, low) != state)
        return;
    if (low < count / 2) {
        move_slots(list, list->first + 1, list->first, low);
        list->first++;
    } else {
        move_slots(list, list->first + low, list->first + low + 1, count - low - 1);
        list->slots.count--;
    }
}

void state_list_free(struct state_list *list) {
    free((void *)list->slots.items);
}
