#include "analysis/deadlock/sentences.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SHOWN_REQUESTS = 3, SHOWN_RANGES = 20 };

void sentence_add_ranks(struct sentence *sentence, const rising_ranks *ranks) {
    sentence_add(sentence, ranks->count == 1 ? "rank " : "ranks ");
    size_t index = 0;
    for (int shown = 0; index < ranks->count && shown < SHOWN_RANGES; shown++, index++) {
        size_t first = index;
        while (index + 1 < ranks->count && ranks->items[index + 1] == ranks->items[index] + 1)
            index++;
        sentence_add(sentence, "%s%d", shown ? "," : "", ranks->items[first]);
        if (index > first)
            sentence_add(sentence, "-%d", ranks->items[index]);
    }
    if (index < ranks->count)
        sentence_add(sentence, " and %zu more", ranks->count - index);
}

static void add_comm(struct sentence *sentence, const struct job_state *job, int64_t id) {
    const struct comm_members *comm = map_find(&job->comms, (uint64_t)id);
    if (id == 0)
        sentence_add(sentence, " on world");
    else if (comm && comm->name && *comm->name)
        sentence_add(sentence, " on %.100s", comm->name);
    else if (id > 0)
        sentence_add(sentence, " on %s %" PRId64,
                     comm && comm->kind == MPELOG_WINDOW ? "window" : "communicator", id);
}

static void add_envelope(struct sentence *sentence, const struct job_state *job,
                         const char *direction, int32_t peer, int32_t tag, int64_t comm) {
    if (peer >= 0)
        sentence_add(sentence, " %s rank %d", direction, peer);
    else
        sentence_add(sentence, " %s %s", direction,
                     peer == MPELOG_ANY       ? "any rank"
                     : peer == MPELOG_OUTSIDE ? "another job"
                                              : "MPI_PROC_NULL");
    if (tag == MPELOG_ANY)
        sentence_add(sentence, " with any tag");
    else
        sentence_add(sentence, " with tag %d", tag);
    add_comm(sentence, job, comm);
}

static void add_awaited_request(struct sentence *sentence, const struct job_state *job,
                                const mpelog_pending *request) {
    sentence_add(sentence, "%.100s", name_of(job, request->name));
    if (request->kind == MPELOG_PENDING_OPERATION)
        add_comm(sentence, job, request->comm);
    else
        add_envelope(sentence, job, request->kind == MPELOG_PENDING_SEND ? "to" : "from",
                     request->peer, request->tag, request->comm);
}

static void add_call(struct sentence *sentence, const struct job_state *job,
                     const struct thread_state *thread) {
    const mpelog_record *call = &thread->call;
    int64_t comm = call->fields & MPELOG_HAS_COMM ? call->comm : -1;
    sentence_add(sentence, "%.100s", name_of(job, call->name));
    bool sends = mpelog_name_at(job->log, call->name)->family == MPELOG_FAMILY_SEND;
    if ((call->fields & MPELOG_HAS_TAG) && (call->fields & MPELOG_HAS_PEER))
        add_envelope(sentence, job, sends ? "to" : "from", call->peer, call->tag, comm);
    else
        add_comm(sentence, job, comm);
    const char *conjunction = thread->any_will_do ? "or" : "and";
    size_t held_up = 0;
    for (const struct awaited_request *awaited = thread->awaited.items;
         awaited < thread->awaited.items + thread->awaited.count; awaited++) {
        const mpelog_pending *request = &awaited->request;
        bool is_the_call = request->start_ns == call->start_ns && request->name == call->name;
        if (is_the_call && sends && request->kind == MPELOG_PENDING_RECEIVE)
            add_envelope(sentence, job, "and from", request->peer, request->tag, request->comm);
        if (awaited->dependency == NO_DEPENDENCY || is_the_call || held_up++ >= SHOWN_REQUESTS)
            continue;
        sentence_add(sentence, " %s ", held_up == 1 ? "on" : conjunction);
        add_awaited_request(sentence, job, request);
    }
    if (held_up > SHOWN_REQUESTS)
        sentence_add(sentence, " %s %zu more", conjunction, held_up - SHOWN_REQUESTS);
}

static bool takes_any_source(const struct thread_state *thread) {
    for (size_t index = 0; index < thread->awaited.count; index++)
        if (thread->awaited.items[index].request.kind == MPELOG_PENDING_RECEIVE &&
            thread->awaited.items[index].request.peer == MPELOG_ANY &&
            thread->awaited.items[index].dependency != NO_DEPENDENCY)
            return true;
    return false;
}

static void add_awaited(struct sentence *sentence, const struct wait_graph *graph,
                        const struct thread_state *thread) {
    rising_ranks ranks = {0};
    bool takes_any = takes_any_source(thread);
    if (takes_any)
        sentence_add(sentence, ", waiting for any rank");
    else
        ranks = ranks_awaited_by(graph, thread);
    if (ranks.count > 0) {
        sentence_add(sentence, ", waiting for %s",
                     thread->any_will_do && ranks.count > 1 ? "one of " : "");
        sentence_add_ranks(sentence, &ranks);
    }
    if (thread->is_unfollowed && ranks.count > 0)
        sentence_add(sentence, thread->any_will_do ? " or maybe another" : " and maybe others");
    else if (thread->is_unfollowed && !takes_any)
        sentence_add(sentence, ", not followed");
    free(ranks.items);
}

struct sentence thread_sentence(const struct wait_graph *graph, const struct thread_state *thread) {
    const struct job_state *job = graph->job;
    const struct rank_state *rank = &job->ranks[thread->rank];
    struct sentence sentence = {""};
    if (rank->end_thread - rank->first_thread > 1)
        sentence_add(&sentence, "thread %u: ", thread->id);
    if (job->is_live && rank->status == MPELOG_DIED)
        sentence_add(&sentence, "died; ");
    if (!thread->is_alive) {
        sentence_add(&sentence,
                     rank->caveats & MPELOG_HAS_GAPS ? "unknown, as its log stops early" : "ended");
    } else if (thread->is_in_call || thread->is_polling) {
        sentence_add(&sentence, thread->is_in_call ? "" : "polling ");
        add_call(&sentence, job, thread);
        add_awaited(&sentence, graph, thread);
    } else {
        sentence_add(&sentence, rank->may_hide_calls ? "in no logged call" : "outside MPI");
        if (thread->call.name != NO_NAME)
            sentence_add(&sentence, ", after %.100s", name_of(job, thread->call.name));
    }
    if (thread->region != NO_NAME)
        sentence_add(&sentence, ", in '%.100s'", name_of(job, thread->region));
    return sentence;
}

static void add_collective(struct sentence *sentence, const struct job_state *job, int32_t rank,
                           uint32_t name, int32_t root) {
    sentence_add(sentence, "rank %d entered %.100s", rank, name_of(job, name));
    if (root >= 0)
        sentence_add(sentence, " with root %d", root);
}

struct sentence mismatch_sentence(const struct job_state *job, const struct mismatch *mismatch) {
    struct sentence sentence = {"different collectives"};
    add_comm(&sentence, job, mismatch->comm);
    sentence_add(&sentence, ": ");
    add_collective(&sentence, job, mismatch->rank, mismatch->name, mismatch->root);
    sentence_add(&sentence, " where ");
    add_collective(&sentence, job, mismatch->other_rank, mismatch->other_name,
                   mismatch->other_root);
    return sentence;
}

struct sentence near_miss_sentence(const struct job_state *job, const struct near_miss *miss) {
    struct sentence sentence = {""};
    sentence_add(&sentence, "near miss: rank %d waits for a message", miss->receive.receiver);
    add_envelope(&sentence, job, "from", miss->receive.sender, miss->receive.tag,
                 miss->receive.comm);
    sentence_add(&sentence, ", and rank %d has a pending send", miss->send.sender);
    add_envelope(&sentence, job, "to", miss->send.receiver, miss->send.tag, miss->send.comm);
    return sentence;
}
