/* Keeps the best of the findings that are offered. */
#ifndef ANALYSIS_WAITS_FINDINGS_RANKING_H
#define ANALYSIS_WAITS_FINDINGS_RANKING_H

#include "analysis/waits/findings/finding.h"

/* Starts as zeros but for the first two. */
struct ranking {
    const struct run *run;
    struct texts *texts;
    struct finding items[MOST_FINDINGS]; /* the best first */
    size_t count;
};

/* Returns the finding to fill in, which lasts until the next offer, or NULL if better ones leave it
 * no place. So the work of describing a loss is done only for the few that may be shown. */
struct finding *offer_finding(struct ranking *ranking, int64_t ns, enum significance significance);
/* The same for a loss that is notable from that share of the run, and minor below it. */
struct finding *offer_finding_from_share(struct ranking *ranking, int64_t ns, double share);

/* Drops all but the first `count`. */
void ranking_cut(struct ranking *ranking, size_t count);

#endif
