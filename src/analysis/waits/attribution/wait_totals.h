/* The sums of all waits: by their place in the program, by pairs of ranks, and by root cause. */
#pragma once

#include "analysis/waits/attribution/wait.h"
#include "analysis/waits/report.h"
#include "analysis/waits/trace/timelines.h"

/* A group's kind is the pattern that describes it best, or this. */
enum { STALLED_TRANSFER = PATTERNS, WAIT_KINDS };

/* The waits of one kind at one place. */
struct wait_group {
    uint32_t kind;
    enum pattern pattern;
    struct place place;
    int64_t ns;
    struct presumed presumed;
};

/* What one rank suffered or caused of a group's waits. */
struct rank_part {
    uint32_t group; /* its index */
    int32_t rank;
    int64_t ns;
    struct example example;
    int32_t main_cause; /* of the example */
};

struct wait_totals {
    const struct trace *trace;
    ARRAY_OF(struct wait_group) groups;
    struct map group_numbers;
    struct map waiters, causers; /* of struct rank_part */
    struct map pairs;            /* of struct wait_row; keys rise with its first three fields */
    size_t most_pairs;
    bool has_pooled_pairs;
    int64_t *caused_ns; /* by the index of a main timeline */
};

bool wait_totals_open(struct wait_totals *totals, const struct timelines *timelines);
void wait_totals_free(struct wait_totals *totals);

/* A rank, by its main timeline, and its part in causing a wait. */
struct root_cause {
    const struct timeline *main;
    int64_t ns;
};

/* The parts of the causes add up to the wait, and the main cause comes first. */
void wait_totals_add(struct wait_totals *totals, const struct wait *wait,
                     const struct root_cause *causes, int count);

/* The same for the groups of one kind in one call, whatever their regions and sites. */
static inline uint64_t wait_group_call_key(const struct wait_group *group) {
    return (uint64_t)(group->kind * PATTERNS + group->pattern) << 32 | group->place.call;
}
