/* For whom sends and receives wait, and which nearly fit each other. A log's pending receives have
 * not been matched with its unreceived sends, so that is done first. */
#pragma once

#include "analysis/deadlock/wait_graph.h"

struct message_matcher {
    struct wait_graph *graph;
    struct history *history;
    struct map matched;       /* by request_key: how many such receives have got a send */
    struct map fitting_sends; /* lists of channels, by the channel_key of a widened envelope */
};

/* Matches the job's receives, and counts the sends that they take in the history. */
void matcher_start(struct message_matcher *matcher, struct wait_graph *graph,
                   struct history *history, struct job_state *job);
void matcher_free(struct message_matcher *matcher);

/* It notes near misses in the graph. */
uint32_t dependency_of_receive(struct message_matcher *matcher, const mpelog_pending *receive);
uint32_t dependency_of_send(struct message_matcher *matcher, const mpelog_pending *send);
/* Once all requests of the thread have their dependencies. */
void allow_for_buffering(const struct job_state *job, struct thread_state *thread);
