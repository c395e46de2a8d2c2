/* What the open states of a thread, or of a process, give to the keys of the criteria. */
#pragma once

#include "analysis/context/classifier.h"

struct lasting_value {
    int64_t end_ns;
    char *text;
};

/* Starts as zeros. */
struct active_values {
    /* A value that a later one outlasts is never the innermost again, so these end ever earlier. */
    ARRAY_OF(struct lasting_value) by[CRITERIA_MOST_BY];
    uint32_t ever_met;
    int64_t met_until_ns[CRITERIA_MOST_WHERE];
};

/* Adds the value of a state that begins now, for the keys `by` and the conditions `met`. It may
 * free the texts of earlier contexts. False if memory runs out. */
bool values_add(struct active_values *values, uint32_t by, uint32_t met, const char *text,
                int64_t end_ns);
/* Adds to the context what holds at a time from the latest addition on. Returns until when. */
int64_t values_apply(const struct active_values *values, int64_t now_ns, struct context *context);
void values_free(struct active_values *values);
