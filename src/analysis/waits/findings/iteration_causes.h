/* What the kinds about iterations share: finding the rank and the code that make some iterations
 * longer than others, and offering that as a cause. */
#pragma once

#include "analysis/waits/findings/cause.h"
#include "analysis/waits/iterations/difference.h"
#include "analysis/waits/iterations/iterations.h"

enum { MOST_PERIODS = 8 };

/* The iterations that a kind objects to, and those that it measures them by. */
struct objection {
    struct period periods[MOST_PERIODS]; /* the first is the one to look at */
    size_t period_count;
    double extra_ns, waiting_ns; /* their lengths and waits for a processor, by the weights */
    double lost_ns;              /* in the whole run, of which they may be a part */
};

struct diagnosis {
    const struct iterations *iterations; /* of the rank at fault */
    struct objection objection;
    struct difference difference;
    struct function_time function; /* that has the extra time, or zeros if samples show none */
    const struct stretch *row;     /* that has most of it */
    struct iterations own_iterations;
};

/* `object` looks at the iterations of one rank, and is asked again if another is at fault. False if
 * it has no objection, or no rank's own work explains the extra time. Free the diagnosis anyway. */
bool diagnose_iterations(struct diagnosis *diagnosis, const struct evidence *evidence,
                         bool (*object)(const struct evidence *evidence,
                                        const struct iterations *iterations,
                                        struct objection *objection));
void diagnosis_free(struct diagnosis *diagnosis);

/* As offer_cause. The finding's window is the first period. */
struct finding *offer_diagnosis(const struct evidence *evidence, struct ranking *ranking,
                                const struct diagnosis *diagnosis, const char *kind,
                                double least_share);
/* "in solve (grid.c:42)", or else "between" the calls around the stretch. */
const char *diagnosis_place(const struct diagnosis *diagnosis, struct texts *texts);
