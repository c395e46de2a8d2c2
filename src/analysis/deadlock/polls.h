/* A thread that loops over tests or probes waits as much as one in a blocking call does, though the
 * log ends between two of its calls. */
#pragma once

#include "analysis/deadlock/history.h"

/* Gives each thread that is in no call its last one. Marks those that still poll, and gives them
 * the requests that they may be polling for. The history gets the positions of those. */
void follow_polls(struct job_state *job, struct history *history);
