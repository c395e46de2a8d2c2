#include "analysis/deadlock/sentences.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN_REQUESTS = 3, SHOWN_RANGES = 20 };

void sentence_add(struct sentence *sentence, const char *format, ...) {
    size_t length = strlen(sentence->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence->text + length, sizeof sentence->text - length, format, arguments);
    va_end(arguments);
}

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

static void add_comm(struct sentence *sentence, const struct standstill *standstill, int64_t id) {
    const struct halted_comm *comm = map_find(&standstill->comms, (uint64_t)id);
    if (id == 0)
        sentence_add(sentence, " on world");
    else if (comm && comm->name && *comm->name)
        sentence_add(sentence, " on %.100s", comm->name);
    else if (id > 0)
        sentence_add(sentence, " on %s %" PRId64,
                     comm && comm->kind == MPELOG_WINDOW ? "window" : "communicator", id);
}

static void add_envelope(struct sentence *sentence, const struct standstill *standstill,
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
    add_comm(sentence, standstill, comm);
}

static void add_request(struct sentence *sentence, const struct standstill *standstill,
                        const mpelog_pending *request) {
    sentence_add(sentence, "%.100s", name_of(standstill, request->name));
    if (request->kind == MPELOG_PENDING_OPERATION)
        add_comm(sentence, standstill, request->comm);
    else
        add_envelope(sentence, standstill, request->kind == MPELOG_PENDING_SEND ? "to" : "from",
                     request->peer, request->tag, request->comm);
}

static void add_call(struct sentence *sentence, const struct standstill *standstill,
                     const struct halt *halt) {
    const mpelog_record *call = &halt->call;
    int64_t comm = call->fields & MPELOG_HAS_COMM ? call->comm : -1;
    sentence_add(sentence, "%.100s", name_of(standstill, call->name));
    bool sends = mpelog_name_at(standstill->log, call->name)->family == MPELOG_FAMILY_SEND;
    if ((call->fields & MPELOG_HAS_TAG) && (call->fields & MPELOG_HAS_PEER))
        add_envelope(sentence, standstill, sends ? "to" : "from", call->peer, call->tag, comm);
    else
        add_comm(sentence, standstill, comm);
    const char *conjunction = halt->any_will_do ? "or" : "and";
    size_t held_up = 0;
    for (const struct wish *wish = halt->wishes.items;
         wish < halt->wishes.items + halt->wishes.count; wish++) {
        const mpelog_pending *request = &wish->request;
        bool is_the_call = request->start_ns == call->start_ns && request->name == call->name;
        if (is_the_call && sends && request->kind == MPELOG_PENDING_RECEIVE)
            add_envelope(sentence, standstill, "and from", request->peer, request->tag,
                         request->comm);
        if (wish->need == NO_NEED || is_the_call || held_up++ >= SHOWN_REQUESTS)
            continue;
        sentence_add(sentence, " %s ", held_up == 1 ? "on" : conjunction);
        add_request(sentence, standstill, request);
    }
    if (held_up > SHOWN_REQUESTS)
        sentence_add(sentence, " %s %zu more", conjunction, held_up - SHOWN_REQUESTS);
}

static bool takes_any_source(const struct halt *halt) {
    for (size_t index = 0; index < halt->wishes.count; index++)
        if (halt->wishes.items[index].request.kind == MPELOG_PENDING_RECEIVE &&
            halt->wishes.items[index].request.peer == MPELOG_ANY &&
            halt->wishes.items[index].need != NO_NEED)
            return true;
    return false;
}

static void add_awaited(struct sentence *sentence, const struct standstill *standstill,
                        const struct halt *halt) {
    rising_ranks awaited = {0};
    bool takes_any = takes_any_source(halt);
    if (takes_any)
        sentence_add(sentence, ", waiting for any rank");
    else
        awaited = ranks_awaited_by(standstill, halt);
    if (awaited.count > 0) {
        sentence_add(sentence, ", waiting for %s",
                     halt->any_will_do && awaited.count > 1 ? "one of " : "");
        sentence_add_ranks(sentence, &awaited);
    }
    if (halt->is_unfollowed && awaited.count > 0)
        sentence_add(sentence, halt->any_will_do ? " or maybe another" : " and maybe others");
    else if (halt->is_unfollowed && !takes_any)
        sentence_add(sentence, ", not followed");
    free(awaited.items);
}

static void describe(struct sentence *sentence, const struct standstill *standstill,
                     const struct halt *halt) {
    const struct halted_rank *rank = &standstill->ranks[halt->rank];
    if (rank->halt_count > 1)
        sentence_add(sentence, "thread %u: ", halt->thread);
    if (standstill->is_live && rank->status == MPELOG_DIED)
        sentence_add(sentence, "died; ");
    if (!halt->is_alive) {
        sentence_add(sentence,
                     rank->caveats & MPELOG_HAS_GAPS ? "unknown, as its log stops early" : "ended");
    } else if (halt->is_in_call || halt->is_polling) {
        sentence_add(sentence, halt->is_in_call ? "" : "polling ");
        add_call(sentence, standstill, halt);
        add_awaited(sentence, standstill, halt);
    } else {
        sentence_add(sentence, rank->may_hide_calls ? "in no logged call" : "outside MPI");
        if (halt->call.name != NO_NAME)
            sentence_add(sentence, ", after %.100s", name_of(standstill, halt->call.name));
    }
    if (halt->region != NO_NAME)
        sentence_add(sentence, ", in '%.100s'", name_of(standstill, halt->region));
}

struct sentence halt_sentence(const struct standstill *standstill, const struct halt *halt) {
    struct sentence sentence = {""};
    describe(&sentence, standstill, halt);
    return sentence;
}

static void add_collective(struct sentence *sentence, const struct standstill *standstill,
                           int32_t rank, uint32_t name, int32_t root) {
    sentence_add(sentence, "rank %d entered %.100s", rank, name_of(standstill, name));
    if (root >= 0)
        sentence_add(sentence, " with root %d", root);
}

struct sentence mismatch_sentence(const struct standstill *standstill,
                                  const struct mismatch *mismatch) {
    struct sentence sentence = {"different collectives"};
    add_comm(&sentence, standstill, mismatch->comm);
    sentence_add(&sentence, ": ");
    add_collective(&sentence, standstill, mismatch->rank, mismatch->name, mismatch->root);
    sentence_add(&sentence, " where ");
    add_collective(&sentence, standstill, mismatch->other_rank, mismatch->other_name,
                   mismatch->other_root);
    return sentence;
}

struct sentence near_miss_sentence(const struct standstill *standstill,
                                   const struct near_miss *miss) {
    struct sentence sentence = {""};
    sentence_add(&sentence, "near miss: rank %d waits for a message", miss->receive.receiver);
    add_envelope(&sentence, standstill, "from", miss->receive.sender, miss->receive.tag,
                 miss->receive.comm);
    sentence_add(&sentence, ", and rank %d has a pending send", miss->send.sender);
    add_envelope(&sentence, standstill, "to", miss->send.receiver, miss->send.tag, miss->send.comm);
    return sentence;
}
