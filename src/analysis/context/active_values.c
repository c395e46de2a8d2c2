#include "analysis/context/active_values.h"

#include <stdlib.h>

static void drop_until(struct active_values *values, int key, int64_t end_ns) {
    while (values->by[key].count && ARRAY_LAST(values->by[key]).end_ns <= end_ns)
        free(values->by[key].items[--values->by[key].count].text);
}

bool values_add(struct active_values *values, uint32_t by, uint32_t met, const char *text,
                int64_t end_ns) {
    for (uint32_t left = met; left; left &= left - 1) {
        int64_t *until_ns = &values->met_until_ns[__builtin_ctz(left)];
        *until_ns = values->ever_met & left & -left ? time_max(*until_ns, end_ns) : end_ns;
    }
    values->ever_met |= met;
    for (; by; by &= by - 1) {
        int key = __builtin_ctz(by);
        drop_until(values, key, end_ns);
        char *copy = strdup(text);
        if (!copy || !ARRAY_PUSH(values->by[key], (struct lasting_value){end_ns, copy})) {
            free(copy);
            return false;
        }
    }
    return true;
}

int64_t values_apply(const struct active_values *values, int64_t now_ns, struct context *context) {
    int64_t until_ns = INT64_MAX;
    for (uint32_t left = values->ever_met; left; left &= left - 1)
        if (values->met_until_ns[__builtin_ctz(left)] > now_ns) {
            context->met |= left & -left;
            until_ns = time_min(until_ns, values->met_until_ns[__builtin_ctz(left)]);
        }
    for (int key = 0; key < CRITERIA_MOST_BY; key++) {
        const struct lasting_value *stack = values->by[key].items;
        size_t lasting = LOWER_BOUND(values->by[key].count, at, stack[at].end_ns > now_ns);
        if (lasting) {
            context->values[key] = stack[lasting - 1].text;
            until_ns = time_min(until_ns, stack[lasting - 1].end_ns);
        }
    }
    return until_ns;
}

void values_free(struct active_values *values) {
    for (int key = 0; key < CRITERIA_MOST_BY; key++) {
        drop_until(values, key, INT64_MAX);
        free(values->by[key].items);
    }
}
