/* The time in MPI that no cause has accounted for yet. Each cause takes its part, and what is left
 * at the end is reported by its symptom. */
#pragma once

#include "analysis/waits/findings/finding.h"

/* Up to this share of the run, waits that no evidence explains are the jitter of a busy machine. */
#define NOTABLE_JITTER 0.15

/* Some of the waits that one rank causes in one group. */
struct wait_part {
    const struct rank_part *whole; /* among the totals' causers */
    int64_t ns;
};

typedef ARRAY_OF(struct wait_part) wait_parts;

struct unexplained {
    wait_parts waits;   /* one for each whole, the largest whole first */
    int64_t *call_ns;   /* by name: the time in calls that is not waiting */
    int64_t polling_ns; /* with its waits */
    struct map claimed; /* of int64_t; see claimed_key */
};

/* Free it after a failure too. */
bool unexplained_open(struct unexplained *left, const struct evidence *evidence);
void unexplained_free(struct unexplained *left);

/* `parts` has an item for each of left->waits. */
void unexplained_take_waits(struct unexplained *left, const struct evidence *evidence,
                            const wait_parts *parts);

/* What causes have claimed of that side of the row, for `group` or for no function in particular.
 * A NULL group asks for all. */
int64_t claimed_ns(const struct unexplained *left, const struct stretch *row, enum side side,
                   const char *group);
bool note_claimed(struct unexplained *left, const struct stretch *row, enum side side,
                  const char *group, int64_t ns);

/* Sets the kind, title, place, ranks, root causes and window from these waits. Returns the kind of
 * the largest group of them. */
uint32_t finding_describe_waits(struct finding *finding, const struct evidence *evidence,
                                const wait_parts *parts);
/* A sentence on what helps against that kind of wait, whatever makes the partner late. */
const char *remedy_of_wait(uint32_t kind);
