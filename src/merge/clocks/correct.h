/* Stage 4, which runs only if some message arrives before it is sent: corrects the ranks' clocks.
 *
 * In comes what matching has seen of the messages, and the result goes into the clocks of the rank
 * logs. Times have then changed, so each step is followed by a new scan and match. align.c goes
 * first, and fits whole clocks to the messages: their offsets, then drifts, then wander. repair.c
 * removes what is left, by moving single receives forward. */
#pragma once

#include "merge/match/match.h"

struct alignment {
    struct worker *worker;
    struct rank_logs *logs;
    enum alignment_step { ALIGN_OFFSETS, ALIGN_DRIFTS, ALIGN_WANDER, ALIGNED } step; /* the next */
    struct map bounds;  /* the least slack of a message, by window and pair of clocks */
    struct map anchors; /* for ALIGN_DRIFTS */
    int64_t window_ns;  /* for ALIGN_WANDER */
};

/* Collective, like align_clocks. Both pass over the steps that no clock needs. */
struct alignment alignment_start(struct worker *worker, struct rank_logs *logs);
/* Gathers the bounds for the next step. Its context is the alignment. */
message_observer alignment_observe;
void align_clocks(struct alignment *alignment);
void alignment_free(struct alignment *alignment);

/* The jumps of all this worker's clocks, into which its rank logs point. Starts as zeros. */
struct jump_file {
    struct clock_jump *jumps;
    size_t count;
};

/* A round carries a repair one message further. What is left after the last is clamped. */
enum { MAX_REPAIR_ROUNDS = 48 };

/* Collective. Adds a jump for each of the violations, and empties them. */
void repair_clocks(struct worker *worker, struct rank_logs *logs, struct router *violations,
                   int round, struct jump_file *mapped);
void jump_file_free(struct jump_file *mapped);
