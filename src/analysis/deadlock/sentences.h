/* Puts the threads, mismatches and near misses of a deadlock analysis into words. */
#pragma once

#include "analysis/deadlock/wait_graph.h"
#include "base/text.h"

/* "rank 3" or "ranks 0,4-7". A long list ends with a count of the rest. */
void sentence_add_ranks(struct sentence *sentence, const rising_ranks *ranks);

/* Where a thread is and for whom it waits, without its rank or a time. */
struct sentence thread_sentence(const struct wait_graph *graph, const struct thread_state *thread);
struct sentence mismatch_sentence(const struct job_state *job, const struct mismatch *mismatch);
struct sentence near_miss_sentence(const struct job_state *job, const struct near_miss *miss);
