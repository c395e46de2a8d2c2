#include "analysis/deadlock/deadlock.h"

#include "analysis/deadlock/collectives.h"
#include "analysis/deadlock/messages.h"
#include "analysis/deadlock/polls.h"
#include "analysis/log_error.h"

static int compare_awaited(const void *first, const void *second) {
    const mpelog_pending *left = &((const struct awaited_request *)first)->request;
    const mpelog_pending *right = &((const struct awaited_request *)second)->request;
    if (left->start_ns != right->start_ns)
        return THREE_WAY(left->start_ns, right->start_ns);
    return left->kind != right->kind ? THREE_WAY(left->kind, right->kind)
                                     : THREE_WAY(timeline_key(left->peer, (uint32_t)left->tag),
                                                 timeline_key(right->peer, (uint32_t)right->tag));
}

static void add_edges_of(struct thread_state *thread, struct wait_graph *graph,
                         const struct history *history, struct message_matcher *matcher) {
    ARRAY_SORT(thread->awaited, compare_awaited);
    for (size_t index = 0; index < thread->awaited.count; index++) {
        struct awaited_request *awaited = &thread->awaited.items[index];
        const mpelog_pending *request = &awaited->request;
        uint32_t dependency = request->kind == MPELOG_PENDING_RECEIVE
                                  ? dependency_of_receive(matcher, request)
                              : request->kind == MPELOG_PENDING_SEND
                                  ? dependency_of_send(matcher, request)
                                  : dependency_of_operation(graph, history, awaited);
        thread->is_unfollowed |= dependency == UNKNOWN_DEPENDENCY;
        awaited->dependency = dependency == UNKNOWN_DEPENDENCY ? NO_DEPENDENCY : dependency;
        awaited->escapes |= thread->is_polling ? BY_GIVING_UP : 0;
    }
    if (!thread->is_polling)
        allow_for_buffering(graph->job, thread);
    allow_for_early_returns(graph, thread);
    if (!thread->is_in_call && !thread->is_polling)
        thread->is_unfollowed = graph->job->ranks[thread->rank].may_hide_calls;
}

static void build_graph(struct wait_graph *graph, struct job_state *job, struct history *history) {
    *graph = (struct wait_graph){.job = job, .known = MAP_OF(uint32_t)};
    struct message_matcher matcher;
    matcher_start(&matcher, graph, history, job);
    for (size_t index = 0; index < job->threads.count && !job->error->failed; index++)
        add_edges_of(&job->threads.items[index], graph, history, &matcher);
    matcher_free(&matcher);
}

bool deadlock_analyze(struct deadlock_analysis *analysis, mpelog_file *log, struct error *error) {
    *analysis = (struct deadlock_analysis){0};
    struct job_state *job = &analysis->job;
    struct history history = {0};
    if (job_state_read(job, log, error) && history_read(&history, job)) {
        follow_polls(job, &history);
        job_state_read_comms(job);
    }
    if (log_was_read(log, error))
        build_graph(&analysis->graph, job, &history);
    history_free(&history);
    if (!error->failed)
        analysis->cycles = find_cycles(&analysis->graph);
    return !error->failed;
}

void deadlock_analysis_free(struct deadlock_analysis *analysis) {
    job_state_free(&analysis->job);
    wait_graph_free(&analysis->graph);
    free(analysis->cycles);
}

bool wants_later_look(const struct deadlock_analysis *analysis) {
    const struct job_state *job = &analysis->job;
    for (size_t index = 0; index < job->threads.count; index++) {
        const struct thread_state *thread = &job->threads.items[index];
        if (analysis->cycles[thread->rank] == YOUNG_CYCLE ||
            (thread->is_unfollowed && is_young_wait(job, thread)))
            return true;
    }
    return false;
}
