/* For whom collectives wait: the members that have not entered them, or have entered others. */
#pragma once

#include "analysis/deadlock/wait_graph.h"

/* For any request that is no message. Mismatches go to the graph, and escapes to `awaited`. */
uint32_t dependency_of_operation(struct wait_graph *graph, const struct history *history,
                                 struct awaited_request *awaited);
/* Once all requests of the thread have their dependencies. */
void allow_for_early_returns(const struct wait_graph *graph, struct thread_state *thread);
