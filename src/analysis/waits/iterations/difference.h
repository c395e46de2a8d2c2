/* What some iterations do more than others: the work by thread and stretch, and one thread's
 * samples by function. It reads those parts of the log again. */
#pragma once

#include "analysis/waits/stretches/functions.h"
#include "analysis/waits/stretches/passes.h"

/* What happens in it is added up with these weights. */
struct period {
    int64_t from_ns, until_ns;
    double weight, sample_weight;
};

struct extra_work {
    const struct thread_stretches *thread;
    const struct stretch *row;
    double ns;
};

struct difference {
    const struct stretches *stretches;
    const struct timeline *sampled;
    struct map rows;   /* of struct extra_work, by the address of the row */
    double *thread_ns; /* their sums, by the index of a timeline */
    struct map samples;
    /* Outside MPI; the mean of the sampled thread and a few that have about as much extra work. */
    struct function_times functions;
    /* Of the sampled thread: */
    struct pass longest;   /* in the first period */
    uint64_t middle_stack; /* of the first sample after the middle of that period, or 0 */
};

/* Free it after a failure too. */
bool compare_periods(struct difference *difference, const struct stretches *stretches,
                     const struct timeline *sampled, const struct period *periods, size_t count);
void difference_free(struct difference *difference);

/* The thread with the most extra work; the sampled one unless another has clearly more. */
const struct timeline *difference_worst_thread(const struct difference *difference);
/* The sampled thread's stretch with the most extra work, or zeros. */
struct extra_work difference_worst_stretch(const struct difference *difference);
