/* What `mpelog stuck` concludes from a log, as data and as sentences. */
#ifndef ANALYSIS_DEADLOCK_VERDICT_H
#define ANALYSIS_DEADLOCK_VERDICT_H

#include "base/array.h"
#include "base/error.h"
#include "mpelog.h"

/* Where several apply, the outcome is the last of them. */
enum standstill_outcome {
    STANDSTILL_NO_CYCLE,
    STANDSTILL_UNDECIDED, /* no cycle was found, but one may run through what was not followed */
    STANDSTILL_POSSIBLE_DEADLOCK,
    STANDSTILL_DEADLOCK
};

typedef ARRAY_OF(int32_t) rising_ranks;
/* Names in them are the user's bytes, so a writer must make them printable or UTF-8. */
typedef ARRAY_OF(char *) sentence_list;

struct standstill_verdict {
    enum standstill_outcome outcome;
    bool is_live, has_finished;
    rising_ranks deadlocked, possibly_deadlocked;
    rising_ranks unfollowed; /* in a call of which it is not known for whom it waits */
    rising_ranks missing;    /* with no log */
    rising_ranks holding_up; /* others wait for them, and they are not known to wait for any */
    char *headline;          /* "The job is running, 4.56 s after it started." */
    sentence_list places;    /* "ranks 1-4: MPI_Allreduce on world, waiting for rank 0 (for 3 s)" */
    sentence_list
        conclusions; /* one or more: "deadlock: ranks 0-1 wait for each other in a cycle" */
    sentence_list mismatches, near_misses;
};

/* Reads the whole log once. Free the verdict whether or not this succeeds. */
bool standstill_verdict_read(struct standstill_verdict *verdict, mpelog_file *log,
                             struct error *error);
void standstill_verdict_free(struct standstill_verdict *verdict);

/* The same from a standstill that has been read, whose error it sets. */
struct standstill;
bool standstill_verdict_of(struct standstill_verdict *verdict, const struct standstill *standstill);

/* "no cycle", "undecided", "possible deadlock" or "deadlock". */
const char *standstill_outcome_text(enum standstill_outcome outcome);

#endif
