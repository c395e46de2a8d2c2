#include "stuck_report.h"

#include "tools/mpelog/cli/json.h"
#include "tools/mpelog/cli/output.h"

#include <stdio.h>
#include <stdlib.h>

enum { SHOWN_PLACES = 40, SHOWN_FINDINGS = 5 };

static void write_sentences(const sentence_list *sentences, size_t most) {
    for (size_t index = 0; index < sentences->count && index < most; index++)
        puts(printable(sentences->items[index]));
    if (sentences->count > most)
        printf("... and %zu more line%s; --all shows them\n", sentences->count - most,
               plural(sentences->count - most));
}

void write_stuck_text(const struct deadlock_verdict *verdict, bool lists_all) {
    printf("%s\n\n", verdict->headline);
    write_sentences(&verdict->places, lists_all ? SIZE_MAX : SHOWN_PLACES);
    putchar('\n');
    write_sentences(&verdict->conclusions, SIZE_MAX);
    write_sentences(&verdict->mismatches, lists_all ? SIZE_MAX : SHOWN_FINDINGS);
    write_sentences(&verdict->near_misses, lists_all ? SIZE_MAX : SHOWN_FINDINGS);
}

static json_t *value_of_thread(const struct wait_graph *graph, const struct thread_state *thread) {
    const struct job_state *job = graph->job;
    static const char *const statuses[] = {"finished", "died", "running"};
    uint32_t status = job->ranks[thread->rank].status;
    bool has_call = thread->is_in_call || thread->is_polling;
    json_t *object = json_object(), *ranks = json_array();
    object_set(object, "rank", json_integer(thread->rank));
    object_set(object, "thread", json_integer(thread->id));
    object_set(object, "status",
               value_of_text(status < COUNT_OF(statuses) ? statuses[status] : "unknown"));
    object_set(object, "call",
               has_call ? value_of_text(name_of(job, thread->call.name)) : json_null());
    object_set(object, "polling", json_boolean(has_call && !thread->is_in_call));
    object_set(object, "comm",
               has_call && thread->call.fields & MPELOG_HAS_COMM ? json_integer(thread->call.comm)
                                                                 : json_null());
    object_set(object, "peer",
               has_call && thread->call.fields & MPELOG_HAS_PEER ? json_integer(thread->call.peer)
                                                                 : json_null());
    object_set(object, "tag",
               has_call && thread->call.fields & MPELOG_HAS_TAG ? json_integer(thread->call.tag)
                                                                : json_null());
    object_set(object, "for_ns", json_integer(time_there(job, thread)));
    rising_ranks awaited = ranks_awaited_by(graph, thread);
    for (size_t index = 0; index < awaited.count; index++)
        json_array_append_new(ranks, json_integer(awaited.items[index]));
    free(awaited.items);
    object_set(object, "waiting_for", ranks);
    object_set(object, "followed", json_boolean(!thread->is_unfollowed));
    return object;
}

static json_t *value_of_envelope(struct envelope envelope) {
    return json_pack("{sisisisI}", "sender", envelope.sender, "receiver", envelope.receiver, "tag",
                     envelope.tag, "comm", (json_int_t)envelope.comm);
}

static json_t *value_of_collective(const struct job_state *job, int32_t rank, uint32_t name,
                                   int32_t root) {
    return json_pack("{sisoso}", "rank", rank, "call", value_of_text(name_of(job, name)), "root",
                     root < 0 ? json_null() : json_integer(root));
}

static void write_rank_numbers(struct document *document, const char *key,
                               const rising_ranks *ranks) {
    document_begin_list(document, key);
    for (size_t index = 0; index < ranks->count; index++)
        document_item(document, json_integer(ranks->items[index]));
    document_end_list(document);
}

void write_stuck_json(const struct deadlock_analysis *analysis,
                      const struct deadlock_verdict *verdict) {
    const struct job_state *job = &analysis->job;
    const struct wait_graph *graph = &analysis->graph;
    struct document document = {0};
    document_member(&document, "running", json_boolean(verdict->is_live));
    document_member(&document, "verdict", json_string(deadlock_outcome_text(verdict->outcome)));
    write_rank_numbers(&document, "deadlock", &verdict->deadlocked);
    write_rank_numbers(&document, "possible_deadlock", &verdict->possibly_deadlocked);
    write_rank_numbers(&document, "not_followed", &verdict->unfollowed);
    write_rank_numbers(&document, "missing", &verdict->missing);
    document_begin_list(&document, "ranks");
    for (size_t index = 0; index < job->threads.count; index++)
        document_item(&document, value_of_thread(graph, &job->threads.items[index]));
    document_end_list(&document);
    document_begin_list(&document, "mismatches");
    for (size_t index = 0; index < graph->mismatches.count; index++) {
        const struct mismatch *each = &graph->mismatches.items[index];
        document_item(&document,
                      json_pack("{sIs[oo]}", "comm", (json_int_t)each->comm, "calls",
                                value_of_collective(job, each->rank, each->name, each->root),
                                value_of_collective(job, each->other_rank, each->other_name,
                                                    each->other_root)));
    }
    document_end_list(&document);
    document_begin_list(&document, "near_misses");
    for (size_t index = 0; index < graph->near_misses.count; index++) {
        const struct near_miss *each = &graph->near_misses.items[index];
        document_item(&document, json_pack("{soso}", "receive", value_of_envelope(each->receive),
                                           "send", value_of_envelope(each->send)));
    }
    document_end_list(&document);
    document_end(&document);
}
