/* What `mpelog stuck` concludes from a log, as data and as sentences. */
#pragma once

#include "analysis/deadlock/rising_ranks.h"
#include "base/error.h"
#include "mpelog.h"

/* Where several apply, the outcome is the last of them. */
enum deadlock_outcome {
    DEADLOCK_NOT_FOUND,
    DEADLOCK_UNDECIDED, /* no cycle was found, but one may run through what was not followed */
    DEADLOCK_POSSIBLE,
    DEADLOCK_CERTAIN
};

/* Names in them are the user's bytes, so a writer must make them printable or UTF-8. */
typedef ARRAY_OF(char *) sentence_list;

struct deadlock_verdict {
    enum deadlock_outcome outcome;
    bool is_live, has_finished;
    rising_ranks deadlocked, possibly_deadlocked;
    rising_ranks unfollowed; /* in a call of which it is not known for whom it waits */
    rising_ranks missing;    /* with no log */
    rising_ranks holding_up; /* others wait for them, and they are not known to wait for any */
    char headline[128];      /* "The job is running, 4.56 s after it started." */
    sentence_list places;    /* "ranks 1-4: MPI_Allreduce on world, waiting for rank 0 (for 3 s)" */
    sentence_list conclusions; /* never empty: "deadlock: rank 0 waits for itself" */
    sentence_list mismatches, near_misses;
};

/* Reads the whole log once. Free the verdict whether or not this succeeds. */
bool deadlock_verdict_read(struct deadlock_verdict *verdict, mpelog_file *log, struct error *error);
void deadlock_verdict_free(struct deadlock_verdict *verdict);

/* The same from an analysis that has been made, whose error it sets. */
struct deadlock_analysis;
bool deadlock_verdict_of(struct deadlock_verdict *verdict,
                         const struct deadlock_analysis *analysis);

/* "no cycle", "undecided", "possible deadlock" or "deadlock". */
const char *deadlock_outcome_text(enum deadlock_outcome outcome);
