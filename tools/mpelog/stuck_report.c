#include "stuck_report.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "json.h"
#include "model/record.h"
#include "output.h"
#include "rank_list.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHOWN_GROUPS = 40, SHOWN_FINDINGS = 5, SHOWN_REQUESTS = 3 };

struct sentence {
    char text[1024];
};

/* Ranks of which the same is to be said. */
struct likeness {
    char *text;
    struct rank_list ranks;
    bool has_time;
    int64_t shortest_ns, longest_ns;
};

struct likenesses {
    ARRAY_OF(struct likeness) list;
    struct map by_hash;
};

struct awaited {
    ARRAY_OF(int32_t) ranks;
};

__attribute__((format(printf, 2, 3))) static void add(struct sentence *sentence, const char *format,
                                                      ...) {
    size_t length = strlen(sentence->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence->text + length, sizeof sentence->text - length, format, arguments);
    va_end(arguments);
}

static const char *name_text(const struct standstill *standstill, uint32_t name) {
    const mpelog_name *row = mpelog_name_at(standstill->log, name);
    return row ? row->text : "";
}

static void add_comm(struct sentence *sentence, const struct standstill *standstill, int64_t id) {
    const struct halted_comm *comm = map_find(&standstill->comms, (uint64_t)id);
    if (id == 0)
        add(sentence, " on world");
    else if (comm && comm->name && *comm->name)
        add(sentence, " on %.100s", comm->name);
    else if (id > 0)
        add(sentence, " on communicator %" PRId64, id);
}

static void add_envelope(struct sentence *sentence, const struct standstill *standstill,
                         const char *direction, int32_t peer, int32_t tag, int64_t comm) {
    if (peer >= 0)
        add(sentence, " %s rank %d", direction, peer);
    else
        add(sentence, " %s %s", direction,
            peer == MPELOG_ANY       ? "any rank"
            : peer == MPELOG_OUTSIDE ? "another job"
                                     : "MPI_PROC_NULL");
    if (tag == MPELOG_ANY)
        add(sentence, " with any tag");
    else
        add(sentence, " with tag %d", tag);
    add_comm(sentence, standstill, comm);
}

static void add_request(struct sentence *sentence, const struct standstill *standstill,
                        const mpelog_pending *request) {
    add(sentence, "%.100s", name_text(standstill, request->name));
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
    add(sentence, "%.100s", name_text(standstill, call->name));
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
        bool is_the_call = request->start_ns == call->start_ns;
        if (is_the_call && sends && request->kind == MPELOG_PENDING_RECEIVE)
            add_envelope(sentence, standstill, "and from", request->peer, request->tag,
                         request->comm);
        if (wish->need == NO_NEED || is_the_call || held_up++ >= SHOWN_REQUESTS)
            continue;
        add(sentence, " %s ", held_up == 1 ? "on" : conjunction);
        add_request(sentence, standstill, request);
    }
    if (held_up > SHOWN_REQUESTS)
        add(sentence, " %s %zu more", conjunction, held_up - SHOWN_REQUESTS);
}

static int compare_ranks(const void *left, const void *right) {
    return THREE_WAY(*(const int32_t *)left, *(const int32_t *)right);
}

/* A receive from any source is not taken to wait for its own rank, unless there is no other. */
static struct awaited awaited_by(const struct standstill *standstill, const struct halt *halt) {
    struct awaited awaited = {0};
    uint32_t last_need = NO_NEED;
    for (const struct wish *wish = halt->wishes.items;
         wish < halt->wishes.items + halt->wishes.count; wish++) {
        const struct need *need = wish->need == NO_NEED || wish->need == last_need
                                      ? NULL
                                      : &standstill->needs.items[wish->need];
        for (size_t index = 0; need && index < need->ranks.count; index++)
            if ((need->ranks.items[index] != halt->rank || need->ranks.count == 1) &&
                !ARRAY_PUSH(awaited.ranks, need->ranks.items[index]))
                out_of_memory();
        last_need = wish->need;
    }
    if (awaited.ranks.count == 0)
        return awaited;
    qsort(awaited.ranks.items, awaited.ranks.count, sizeof(int32_t), compare_ranks);
    size_t kept = 1;
    for (size_t index = 1; index < awaited.ranks.count; index++)
        if (awaited.ranks.items[index] != awaited.ranks.items[kept - 1])
            awaited.ranks.items[kept++] = awaited.ranks.items[index];
    awaited.ranks.count = kept;
    return awaited;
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
    if (takes_any_source(halt)) {
        add(sentence, ", waiting for any rank");
        return;
    }
    struct awaited awaited = awaited_by(standstill, halt);
    struct rank_list list = {0};
    for (size_t index = 0; index < awaited.ranks.count; index++)
        rank_list_add(&list, awaited.ranks.items[index]);
    if (list.count > 0)
        add(sentence, ", waiting for %srank%s %s",
            halt->any_will_do && list.count > 1 ? "one of " : "", plural(list.count), list.text);
    free(awaited.ranks.items);
}

/* Polling that has stopped is no longer what the thread does. */
static bool is_polling(const struct standstill *standstill, const struct halt *halt) {
    enum { LAST_POLL_NS = 100000000 };
    return halt->is_polling &&
           (!standstill->is_live || standstill->end_ns - halt->call.end_ns < LAST_POLL_NS);
}

static int64_t time_there(const struct standstill *standstill, const struct halt *halt) {
    return standstill->end_ns - (halt->is_in_call || is_polling(standstill, halt)
                                     ? halt->call.start_ns
                                     : halt->call.end_ns);
}

static void describe(struct sentence *sentence, const struct standstill *standstill,
                     const struct halt *halt) {
    const struct halted_rank *rank = &standstill->ranks[halt->rank];
    if (rank->halt_count > 1)
        add(sentence, "thread %u: ", halt->thread);
    if (standstill->is_live && rank->status == MPELOG_DIED)
        add(sentence, "died; ");
    if (!halt->is_alive) {
        add(sentence,
            rank->caveats & MPELOG_HAS_GAPS ? "unknown, as its log stops early" : "ended");
    } else if (halt->is_in_call || is_polling(standstill, halt)) {
        add(sentence, halt->is_in_call ? "" : "polling ");
        add_call(sentence, standstill, halt);
        add_awaited(sentence, standstill, halt);
    } else {
        add(sentence, rank->caveats & MPELOG_HAS_GAPS ? "in no logged call" : "outside MPI");
        if (halt->call.name != NO_NAME)
            add(sentence, ", after %.100s", name_text(standstill, halt->call.name));
    }
    if (halt->region != NO_NAME)
        add(sentence, ", in '%.100s'", name_text(standstill, halt->region));
}

static struct likeness *join_likeness(struct likenesses *all, const struct sentence *sentence,
                                      int32_t rank) {
    size_t *place = map_insert(&all->by_hash, hash_span(0, span_of(sentence->text)));
    if (!place)
        out_of_memory();
    if (*place == 0) {
        char *text = strdup(sentence->text);
        if (!text || !ARRAY_PUSH(all->list, (struct likeness){.shortest_ns = INT64_MAX}))
            out_of_memory();
        all->list.items[all->list.count - 1].text = text;
        *place = all->list.count;
    }
    rank_list_add(&all->list.items[*place - 1].ranks, rank);
    return &all->list.items[*place - 1];
}

static void group_rank(struct likenesses *all, const struct standstill *standstill, int32_t index) {
    const struct halted_rank *rank = &standstill->ranks[index];
    if (!rank->has_log || rank->status == MPELOG_FINISHED || rank->halt_count == 0) {
        struct sentence sentence = {""};
        add(&sentence, !rank->has_log                    ? "no log here"
                       : rank->status == MPELOG_FINISHED ? "finished"
                                                         : "nothing logged");
        join_likeness(all, &sentence, index);
        return;
    }
    for (size_t place = rank->first_halt; place < rank->first_halt + rank->halt_count; place++) {
        const struct halt *halt = &standstill->halts.items[place];
        struct sentence sentence = {""};
        describe(&sentence, standstill, halt);
        struct likeness *likeness = join_likeness(all, &sentence, index);
        likeness->has_time = halt->is_alive;
        likeness->shortest_ns = time_min(likeness->shortest_ns, time_there(standstill, halt));
        likeness->longest_ns = time_max(likeness->longest_ns, time_there(standstill, halt));
    }
}

static void write_likeness(const struct likeness *likeness, bool is_live) {
    struct label shortest = duration_label(likeness->shortest_ns),
                 longest = duration_label(likeness->longest_ns);
    printf("rank%s %s: %s", plural(likeness->ranks.count), likeness->ranks.text,
           printable(likeness->text));
    if (!likeness->has_time)
        putchar('\n');
    else if (!is_live || strcmp(shortest.text, longest.text) == 0)
        printf(" (for %s%s)\n", is_live ? "" : "at least ", shortest.text);
    else
        printf(" (for %s to %s)\n", shortest.text, longest.text);
}

static void write_ranks(const struct standstill *standstill, bool lists_all) {
    struct likenesses all = {.by_hash = MAP_OF(size_t)};
    for (int32_t rank = 0; rank < standstill->rank_count; rank++)
        group_rank(&all, standstill, rank);
    for (size_t index = 0; index < all.list.count; index++) {
        if (lists_all || index < SHOWN_GROUPS)
            write_likeness(&all.list.items[index], standstill->is_live);
        free(all.list.items[index].text);
    }
    if (!lists_all && all.list.count > SHOWN_GROUPS)
        printf("... and %zu more lines; --all shows them\n", all.list.count - SHOWN_GROUPS);
    free(all.list.items);
    map_free(&all.by_hash);
}

static void add_collective(struct sentence *sentence, const struct standstill *standstill,
                           int32_t rank, uint32_t name, int32_t root) {
    add(sentence, "rank %d entered %.100s", rank, name_text(standstill, name));
    if (root >= 0)
        add(sentence, " with root %d", root);
}

static struct sentence mismatch_sentence(const struct standstill *standstill,
                                         const struct mismatch *mismatch) {
    struct sentence sentence = {"different collectives"};
    add_comm(&sentence, standstill, mismatch->comm);
    add(&sentence, ": ");
    add_collective(&sentence, standstill, mismatch->rank, mismatch->name, mismatch->root);
    add(&sentence, " where ");
    add_collective(&sentence, standstill, mismatch->other_rank, mismatch->other_name,
                   mismatch->other_root);
    return sentence;
}

static struct sentence near_miss_sentence(const struct standstill *standstill,
                                          const struct near_miss *miss) {
    struct sentence sentence = {""};
    add(&sentence, "near miss: rank %d waits for a message", miss->receive.receiver);
    add_envelope(&sentence, standstill, "from", miss->receive.sender, miss->receive.tag,
                 miss->receive.comm);
    add(&sentence, ", and rank %d has a pending send", miss->send.sender);
    add_envelope(&sentence, standstill, "to", miss->send.receiver, miss->send.tag, miss->send.comm);
    return sentence;
}

/* Each side of a mismatch finds it. */
static bool repeats_mismatch(const struct standstill *standstill, size_t index) {
    const struct mismatch *later = &standstill->mismatches.items[index];
    for (const struct mismatch *earlier = standstill->mismatches.items; earlier < later; earlier++)
        if (earlier->comm == later->comm && earlier->name == later->other_name &&
            earlier->root == later->other_root && earlier->other_name == later->name &&
            earlier->other_root == later->root)
            return true;
    return false;
}

static void write_verdict(const struct standstill *standstill) {
    struct rank_list certain = {0}, possible = {0};
    uint32_t caveats = 0;
    for (int32_t index = 0; index < standstill->rank_count; index++) {
        const struct halted_rank *rank = &standstill->ranks[index];
        if (rank->is_in_cycle || rank->may_be_in_cycle)
            rank_list_add(rank->is_in_cycle ? &certain : &possible, index);
        caveats |= rank->caveats;
    }
    const char *const verbs[] = {"waits for itself", "wait for each other in a cycle"};
    if (certain.count > 0)
        printf("deadlock: rank%s %s %s\n", plural(certain.count), certain.text,
               verbs[certain.count > 1]);
    if (possible.count > 0)
        printf("possible deadlock: rank%s %s %s, unless %s breaks it\n", plural(possible.count),
               possible.text, verbs[possible.count > 1],
               caveats & MPELOG_HAS_UNSEEN_THREADS ? "a thread that has not called MPI yet"
                                                   : "a call that is not in the log");
    if (certain.count + possible.count == 0)
        puts("No ranks wait for each other in a cycle.");
}

void write_standstill_text(const struct standstill *standstill, bool lists_all) {
    bool has_finished = true;
    for (int32_t rank = 0; rank < standstill->rank_count; rank++)
        has_finished &= standstill->ranks[rank].status == MPELOG_FINISHED;
    printf("%s %s after it started.\n\n",
           standstill->is_live ? "The job is running,"
           : has_finished      ? "The job finished"
                               : "The job is dead; its last record is from",
           duration_label(standstill->end_ns).text);
    write_ranks(standstill, lists_all);
    putchar('\n');
    write_verdict(standstill);
    for (size_t index = 0;
         index < standstill->mismatches.count && (lists_all || index < SHOWN_FINDINGS); index++)
        if (!repeats_mismatch(standstill, index))
            puts(printable(
                mismatch_sentence(standstill, &standstill->mismatches.items[index]).text));
    for (size_t index = 0;
         index < standstill->near_misses.count && (lists_all || index < SHOWN_FINDINGS); index++)
        puts(printable(near_miss_sentence(standstill, &standstill->near_misses.items[index]).text));
}

static json_t *value_of_halt(const struct standstill *standstill, const struct halt *halt) {
    static const char *const statuses[] = {"finished", "died", "running"};
    uint32_t status = standstill->ranks[halt->rank].status;
    bool has_call = halt->is_in_call || (halt->is_alive && is_polling(standstill, halt));
    json_t *object = json_object(), *ranks = json_array();
    object_set(object, "rank", json_integer(halt->rank));
    object_set(object, "thread", json_integer(halt->thread));
    object_set(object, "status",
               value_of_text(status < COUNT_OF(statuses) ? statuses[status] : "unknown"));
    object_set(object, "call",
               has_call ? value_of_text(name_text(standstill, halt->call.name)) : json_null());
    object_set(object, "polling", json_boolean(has_call && !halt->is_in_call));
    object_set(object, "comm",
               has_call && halt->call.fields & MPELOG_HAS_COMM ? json_integer(halt->call.comm)
                                                               : json_null());
    object_set(object, "peer",
               has_call && halt->call.fields & MPELOG_HAS_PEER ? json_integer(halt->call.peer)
                                                               : json_null());
    object_set(object, "tag",
               has_call && halt->call.fields & MPELOG_HAS_TAG ? json_integer(halt->call.tag)
                                                              : json_null());
    object_set(object, "for_ns", json_integer(time_there(standstill, halt)));
    struct awaited awaited = awaited_by(standstill, halt);
    for (size_t index = 0; index < awaited.ranks.count; index++)
        json_array_append_new(ranks, json_integer(awaited.ranks.items[index]));
    free(awaited.ranks.items);
    object_set(object, "waiting_for", ranks);
    return object;
}

static json_t *value_of_envelope(struct envelope envelope) {
    return json_pack("{sisisisI}", "sender", envelope.sender, "receiver", envelope.receiver, "tag",
                     envelope.tag, "comm", (json_int_t)envelope.comm);
}

static json_t *value_of_collective(const struct standstill *standstill, int32_t rank, uint32_t name,
                                   int32_t root) {
    return json_pack("{sisoso}", "rank", rank, "call", value_of_text(name_text(standstill, name)),
                     "root", root < 0 ? json_null() : json_integer(root));
}

static bool is_deadlocked(const struct halted_rank *rank) {
    return rank->is_in_cycle;
}

static bool may_be_deadlocked(const struct halted_rank *rank) {
    return rank->may_be_in_cycle;
}

static bool is_missing(const struct halted_rank *rank) {
    return !rank->has_log;
}

static void write_rank_numbers(struct document *document, const struct standstill *standstill,
                               const char *key, bool (*is_listed)(const struct halted_rank *)) {
    document_begin_list(document, key);
    for (int32_t rank = 0; rank < standstill->rank_count; rank++)
        if (is_listed(&standstill->ranks[rank]))
            document_item(document, json_integer(rank));
    document_end_list(document);
}

void write_standstill_json(const struct standstill *standstill) {
    struct document document = {0};
    document_member(&document, "running", json_boolean(standstill->is_live));
    write_rank_numbers(&document, standstill, "deadlock", is_deadlocked);
    write_rank_numbers(&document, standstill, "possible_deadlock", may_be_deadlocked);
    write_rank_numbers(&document, standstill, "missing", is_missing);
    document_begin_list(&document, "ranks");
    for (size_t index = 0; index < standstill->halts.count; index++)
        document_item(&document, value_of_halt(standstill, &standstill->halts.items[index]));
    document_end_list(&document);
    document_begin_list(&document, "mismatches");
    for (size_t index = 0; index < standstill->mismatches.count; index++) {
        const struct mismatch *each = &standstill->mismatches.items[index];
        if (!repeats_mismatch(standstill, index))
            document_item(
                &document,
                json_pack("{sIs[oo]}", "comm", (json_int_t)each->comm, "calls",
                          value_of_collective(standstill, each->rank, each->name, each->root),
                          value_of_collective(standstill, each->other_rank, each->other_name,
                                              each->other_root)));
    }
    document_end_list(&document);
    document_begin_list(&document, "near_misses");
    for (size_t index = 0; index < standstill->near_misses.count; index++) {
        const struct near_miss *each = &standstill->near_misses.items[index];
        document_item(&document, json_pack("{soso}", "receive", value_of_envelope(each->receive),
                                           "send", value_of_envelope(each->send)));
    }
    document_end_list(&document);
    document_end(&document);
}
