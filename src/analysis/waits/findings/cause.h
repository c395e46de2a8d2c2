/* Causes: what a rank did, or suffered, that lost the time.
 *
 * A kind of cause looks at the stretches, claims the time that it accounts for on each thread, and
 * offers the claims. It need not look at waits, or at other kinds. The offer settles the rest:
 *
 * - Kinds are asked in the order of kinds.h, the more specific first. Where an earlier cause has
 *   claimed time in the same stretch, it is taken to be the same time, unless the two name
 *   different functions. So no time counts twice.
 * - Time claimed outside MPI makes a rank late, as far as it has more of it than the others. The
 *   waits that this explains are added to the finding, and no later kind gets them.
 * - Time claimed inside MPI is taken from the waits and the other time of those calls.
 * - If waits are a good part of it, the finding gets the `kind`, place, ranks and window of the
 *   largest. Otherwise it has the cause's kind, and the place and window of the largest claim.
 *   The ranks with the largest claims are those that cause it.
 *
 * An offer that stays below its share of the run claims nothing. */
#pragma once

#include "analysis/waits/findings/finding.h"

/* The share of the run from which a cause is a finding, unless its kind knows better. */
#define NOTABLE_CAUSE 0.1

struct claim {
    const struct thread_stretches *thread;
    const struct stretch *row;
    int64_t ns[SIDES];
};

/* Starts as zeros but for the first. */
struct cause {
    const char *kind;   /* the finding's `cause_kind` */
    struct code code;   /* at fault; zeros if none is */
    double least_share; /* of the run, with the waits; 0 stands for NOTABLE_CAUSE */
    /* It holds ranks up at any moment, even inside MPI, as the lack of a processor does. So others
     * wait for all of it though they suffer as much, and what looks like transfer may be that. */
    bool strikes_anywhere;
    /* The time itself is needed, and only the waits for it are lost. */
    bool counts_only_waits;
    ARRAY_OF(struct claim) claims;
};

/* Claims lost time on one side of a thread's row. With a NULL row, it is spread over all of them by
 * their time. A row gives no more than it has, so the idle time of several threads is claimed as
 * the time that the rank would gain. */
void cause_claim(const struct evidence *evidence, struct cause *cause,
                 const struct thread_stretches *thread, const struct stretch *row, enum side side,
                 double ns);

/* Frees the claims. Returns NULL, or the finding as offer_finding does. Set its `title`, `cause`
 * and `advice`, add its figures, and change whatever else the kind knows better. */
struct finding *offer_cause(const struct evidence *evidence, struct ranking *ranking,
                            struct cause *cause);
