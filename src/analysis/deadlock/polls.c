#include "analysis/deadlock/polls.h"

/* Polling that has paused for this long, and for twice its last pause, has stopped. */
enum { LAST_POLL_NS = 100000000 };

static bool still_polls(const struct job_state *job, const struct thread_state *thread,
                        const struct thread_history *past) {
    const struct polling *polling = &past->polling;
    int64_t idle_ns = job->end_ns - polling->end_ns;
    return thread->is_alive && job->ranks[thread->rank].status != MPELOG_FINISHED &&
           polling->calls > 1 && polling->last.calls > 0 && past->completed_ns < polling->end_ns &&
           (!thread->is_in_call || is_poll(&job->calls[thread->call.name])) &&
           (!job->is_live || idle_ns < LAST_POLL_NS || idle_ns / 2 < polling->pause_ns);
}

static void add_probe(struct job_state *job, struct thread_state *thread,
                      const mpelog_record *probe) {
    mpelog_pending receive = request_of(probe, MPELOG_PENDING_RECEIVE);
    receive.waiter = (int32_t)thread->id;
    receive.start_ns = thread->call.start_ns;
    receive.peer = probe->fields & MPELOG_HAS_PEER ? probe->peer : MPELOG_ANY;
    receive.tag = probe->fields & MPELOG_HAS_TAG ? probe->tag : MPELOG_ANY;
    await_request(job, thread, receive);
    add_request(job, receive);
}

/* The log does not say which requests a test was given, so any of the rank's may be meant. */
static void offer_to_tests(struct job_state *job, const struct history *history,
                           const mpelog_pending *request) {
    const struct rank_state *rank = &job->ranks[request->rank];
    for (size_t index = rank->first_thread; index < rank->end_thread; index++) {
        struct thread_state *thread = &job->threads.items[index];
        if (thread->is_polling && history->threads[index].polling.has_tests)
            await_request(job, thread, *request);
    }
}

/* The table of pending requests has only the sends that a call waits for. */
static void offer_sends_to_tests(struct job_state *job, struct history *history) {
    size_t cursor = 0;
    for (const struct unreceived_sends *unreceived;
         (unreceived = map_next(&history->unreceived, &cursor, NULL));) {
        const mpelog_pending *send = &unreceived->last_request;
        if (send->name == NO_NAME || !is_rank(job, send->rank) ||
            map_find(&history->positions, request_key(send)))
            continue;
        uint64_t *position = map_insert(&history->positions, request_key(send));
        if (position && map_insert(&job->comms, (uint64_t)send->comm))
            *position = unreceived->count;
        else
            fail_memory(job->error);
        offer_to_tests(job, history, send);
    }
}

void follow_polls(struct job_state *job, struct history *history) {
    for (size_t index = 0; index < job->threads.count; index++) {
        struct thread_state *thread = &job->threads.items[index];
        const struct thread_history *past = &history->threads[index];
        if (!thread->is_in_call)
            thread->call = past->last_call;
        if (!still_polls(job, thread, past))
            continue;
        thread->is_in_call = false;
        thread->is_polling = thread->any_will_do = true;
        thread->call = past->polling.last;
        thread->call.start_ns = time_max(past->polling.start_ns, past->completed_ns);
        if (past->polling.has_probes)
            add_probe(job, thread, &past->polling.probe);
    }
    for (size_t index = 0; index < job->requests.count; index++)
        if (job->requests.items[index].waiter < 0)
            offer_to_tests(job, history, &job->requests.items[index]);
    offer_sends_to_tests(job, history);
    /* What a thread polls is known only if there is one request for each kind of its polls. */
    for (size_t index = 0; index < job->threads.count; index++) {
        struct thread_state *thread = &job->threads.items[index];
        const struct polling *polling = &history->threads[index].polling;
        if (thread->is_polling)
            thread->is_unfollowed =
                polling->has_epochs || polling->has_unlike_probes ||
                thread->awaited.count != (size_t)polling->has_probes + polling->has_tests;
    }
}
