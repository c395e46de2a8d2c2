/* A thread's tables of stretches and samples, which stay within their limits. */
#pragma once

#include "analysis/waits/stretches/stretches.h"

typedef ARRAY_OF(uint32_t) row_indices;

/* Adds a pass to its row. `unread` lists the rows that have time since the last reading. */
void rows_add(struct stretches *stretches, struct thread_stretches *thread,
              const struct stretch *pass, row_indices *unread);

/* Appends the sample. A full list is made shorter first. */
void samples_add(struct stretches *stretches, sample_sums *samples, struct sample_sum sample);

/* Gives the rows their samples, and the thread its totals. */
void rows_finish(struct stretches *stretches, struct thread_stretches *thread);
