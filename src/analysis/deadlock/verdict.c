#include "analysis/deadlock/verdict.h"

#include "analysis/deadlock/deadlock.h"
#include "analysis/deadlock/sentences.h"
#include "base/text_set.h"
#include "base/units.h"
#include "model/record.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Ranks of which the same is to be said. */
struct rank_group {
    rising_ranks ranks;
    bool has_time;
    int64_t shortest_ns, longest_ns;
};

struct rank_groups {
    const struct job_state *job;
    ARRAY_OF(struct rank_group) list;
    struct text_set texts; /* what is said of each, by its index in the list */
};

static void add_sentence(const struct job_state *job, sentence_list *list,
                         struct sentence sentence) {
    char *text = ARRAY_RESERVE(*list, list->count + 1) ? strdup(sentence.text) : NULL;
    if (text)
        list->items[list->count++] = text;
    else
        fail_memory(job->error);
}

static void add_rank_if(const struct job_state *job, bool is_listed, rising_ranks *ranks,
                        int32_t rank) {
    if (is_listed)
        add_rank(job, ranks, rank);
}

/* `thread` is NULL if the sentence is about the whole rank. */
static void join_group(struct rank_groups *all, const char *text, int32_t rank,
                       const struct thread_state *thread) {
    uint32_t index = text_set_add(&all->texts, span_of(text));
    bool has_group = index < all->list.count ||
                     (index == all->list.count &&
                      ARRAY_PUSH(all->list, (struct rank_group){.shortest_ns = INT64_MAX}));
    struct rank_group *group = has_group ? &all->list.items[index] : NULL;
    if (!group || !ARRAY_PUSH(group->ranks, rank)) {
        fail_memory(all->job->error);
    } else if (thread && thread->is_alive) {
        group->has_time = true;
        group->shortest_ns = time_min(group->shortest_ns, time_there(all->job, thread));
        group->longest_ns = time_max(group->longest_ns, time_there(all->job, thread));
    }
}

static void group_rank(struct rank_groups *all, const struct wait_graph *graph, int32_t index) {
    const struct rank_state *rank = &all->job->ranks[index];
    if (!rank->has_log || rank->status == MPELOG_FINISHED || rank->end_thread == 0) {
        join_group(all,
                   !rank->has_log                    ? "no log here"
                   : rank->status == MPELOG_FINISHED ? "finished"
                                                     : "nothing logged",
                   index, NULL);
        return;
    }
    for (size_t place = rank->first_thread; place < rank->end_thread; place++) {
        const struct thread_state *thread = &all->job->threads.items[place];
        join_group(all, thread_sentence(graph, thread).text, index, thread);
    }
}

static struct sentence group_sentence(const struct rank_group *group, const char *text,
                                      bool is_live) {
    struct label shortest = duration_label(group->shortest_ns),
                 longest = duration_label(group->longest_ns);
    struct sentence sentence = {""};
    sentence_add_ranks(&sentence, &group->ranks);
    sentence_add(&sentence, ": %s", text);
    if (group->has_time && (!is_live || strcmp(shortest.text, longest.text) == 0))
        sentence_add(&sentence, " (for %s%s)", is_live ? "" : "at least ", shortest.text);
    else if (group->has_time)
        sentence_add(&sentence, " (for %s to %s)", shortest.text, longest.text);
    return sentence;
}

static void describe_places(struct deadlock_verdict *verdict, const struct wait_graph *graph) {
    const struct job_state *job = graph->job;
    struct rank_groups all = {.job = job};
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        group_rank(&all, graph, rank);
    for (size_t index = 0; index < all.list.count; index++) {
        struct rank_group *group = &all.list.items[index];
        add_sentence(job, &verdict->places,
                     group_sentence(group, all.texts.texts.items[index], job->is_live));
        free(group->ranks.items);
    }
    free(all.list.items);
    text_set_free(&all.texts);
}

struct rank_summary {
    bool waits, is_unfollowed;
    uint32_t escapes;
};

static struct rank_summary summary_of(const struct wait_graph *graph,
                                      const struct rank_state *rank) {
    struct rank_summary summary = {.is_unfollowed = rank->may_hide_calls && rank->end_thread == 0};
    for (size_t place = rank->first_thread; place < rank->end_thread; place++) {
        const struct thread_state *thread = &graph->job->threads.items[place];
        summary.is_unfollowed |= thread->is_unfollowed;
        for (size_t index = 0; index < thread->awaited.count; index++) {
            const struct awaited_request *awaited = &thread->awaited.items[index];
            if (awaited->dependency == NO_DEPENDENCY)
                continue;
            const struct dependency *dependency = &graph->dependencies.items[awaited->dependency];
            summary.waits = true;
            summary.escapes |=
                awaited->escapes |
                (dependency->kind == ON_SOME && dependency->ranks.count > 1 ? BY_EARLY_RETURN : 0);
        }
    }
    return summary;
}

static void list_ranks(struct deadlock_verdict *verdict, const struct deadlock_analysis *analysis) {
    const struct job_state *job = &analysis->job;
    const struct wait_graph *graph = &analysis->graph;
    bool *is_awaited =
        allocated(calloc((size_t)job->rank_count + 1, sizeof *is_awaited), job->error);
    if (!is_awaited)
        return;
    for (size_t dependency = 0; dependency < graph->dependencies.count; dependency++)
        for (size_t index = 0; index < graph->dependencies.items[dependency].ranks.count; index++)
            is_awaited[graph->dependencies.items[dependency].ranks.items[index]] = true;
    for (int32_t index = 0; index < job->rank_count; index++) {
        const struct rank_state *rank = &job->ranks[index];
        struct rank_summary summary = summary_of(graph, rank);
        add_rank_if(job, summary.is_unfollowed, &verdict->unfollowed, index);
        verdict->has_finished &= rank->status == MPELOG_FINISHED;
        add_rank_if(job, analysis->cycles[index] == CERTAIN_CYCLE, &verdict->deadlocked, index);
        add_rank_if(job, analysis->cycles[index] == POSSIBLE_CYCLE, &verdict->possibly_deadlocked,
                    index);
        add_rank_if(job, !rank->has_log, &verdict->missing, index);
        add_rank_if(job, is_awaited[index] && !summary.waits, &verdict->holding_up, index);
    }
    free(is_awaited);
}

static struct sentence cycle_sentence(const char *finding, const rising_ranks *ranks) {
    struct sentence sentence = {""};
    sentence_add(&sentence, "%s: ", finding);
    sentence_add_ranks(&sentence, ranks);
    sentence_add(&sentence,
                 ranks->count > 1 ? " wait for each other in a cycle" : " waits for itself");
    return sentence;
}

static struct sentence possible_cycle_sentence(const struct wait_graph *graph,
                                               const rising_ranks *ranks) {
    const struct job_state *job = graph->job;
    uint32_t escapes = 0, caveats = 0;
    for (size_t index = 0; index < ranks->count; index++) {
        escapes |= summary_of(graph, &job->ranks[ranks->items[index]]).escapes;
        caveats |= job->ranks[ranks->items[index]].caveats;
    }
    /* The caveat may lie with a rank that they wait for. */
    for (int32_t index = 0; !escapes && index < job->rank_count; index++)
        caveats |= job->ranks[index].caveats;
    const char *const reasons[] = {
        escapes & BY_GIVING_UP ? "a rank that polls goes on to something else" : NULL,
        escapes & BY_BUFFERING ? "MPI buffers a send" : NULL,
        escapes & BY_EARLY_RETURN ? "a collective call returns before all have entered it" : NULL,
        caveats & MPELOG_HAS_UNSEEN_THREADS ? "a thread that has not called MPI yet breaks it"
        : caveats                           ? "a call that is not in the log breaks it"
        : escapes                           ? NULL
                                            : "a rank that they wait for goes on"};
    struct sentence sentence = cycle_sentence("possible deadlock", ranks);
    const char *joint = ", unless";
    for (size_t index = 0; index < COUNT_OF(reasons); index++) {
        if (reasons[index]) {
            sentence_add(&sentence, "%s %s", joint, reasons[index]);
            joint = " or";
        }
    }
    return sentence;
}

static struct sentence unfollowed_sentence(const struct deadlock_verdict *verdict) {
    struct sentence sentence = {""};
    sentence_add(&sentence, verdict->outcome == DEADLOCK_UNDECIDED
                                ? "undecided: no cycle was found, but "
                                : "there may be more: ");
    if (verdict->unfollowed.count > 0) {
        sentence_add(&sentence, "the log does not say for whom ");
        sentence_add_ranks(&sentence, &verdict->unfollowed);
        sentence_add(&sentence, " may wait%s", verdict->missing.count > 0 ? ", and " : "");
    }
    if (verdict->missing.count > 0) {
        sentence_add(&sentence, "there is no log of ");
        sentence_add_ranks(&sentence, &verdict->missing);
    }
    return sentence;
}

static void conclude(struct deadlock_verdict *verdict, const struct wait_graph *graph) {
    const struct job_state *job = graph->job;
    bool has_unfollowed =
        !verdict->has_finished && verdict->unfollowed.count + verdict->missing.count > 0;
    verdict->outcome = verdict->deadlocked.count            ? DEADLOCK_CERTAIN
                       : verdict->possibly_deadlocked.count ? DEADLOCK_POSSIBLE
                       : has_unfollowed                     ? DEADLOCK_UNDECIDED
                                                            : DEADLOCK_NOT_FOUND;
    sentence_list *list = &verdict->conclusions;
    if (verdict->deadlocked.count > 0)
        add_sentence(job, list, cycle_sentence("deadlock", &verdict->deadlocked));
    if (verdict->possibly_deadlocked.count > 0)
        add_sentence(job, list, possible_cycle_sentence(graph, &verdict->possibly_deadlocked));
    if (has_unfollowed)
        add_sentence(job, list, unfollowed_sentence(verdict));
    if (verdict->outcome == DEADLOCK_NOT_FOUND)
        add_sentence(job, list, (struct sentence){"No ranks wait for each other in a cycle."});
}

bool deadlock_verdict_of(struct deadlock_verdict *verdict,
                         const struct deadlock_analysis *analysis) {
    const struct job_state *job = &analysis->job;
    const struct wait_graph *graph = &analysis->graph;
    *verdict = (struct deadlock_verdict){.is_live = job->is_live, .has_finished = true};
    list_ranks(verdict, analysis);
    snprintf(verdict->headline, sizeof verdict->headline, "%s %s after it started.",
             verdict->is_live        ? "The job is running,"
             : verdict->has_finished ? "The job finished"
                                     : "The job is dead; its last record is from",
             duration_label(job->end_ns).text);
    describe_places(verdict, graph);
    conclude(verdict, graph);
    for (size_t index = 0; index < graph->mismatches.count; index++)
        add_sentence(job, &verdict->mismatches,
                     mismatch_sentence(job, &graph->mismatches.items[index]));
    for (size_t index = 0; index < graph->near_misses.count; index++)
        add_sentence(job, &verdict->near_misses,
                     near_miss_sentence(job, &graph->near_misses.items[index]));
    return !job->error->failed;
}

bool deadlock_verdict_read(struct deadlock_verdict *verdict, mpelog_file *log,
                           struct error *error) {
    struct deadlock_analysis analysis;
    *verdict = (struct deadlock_verdict){0};
    bool is_read =
        deadlock_analyze(&analysis, log, error) && deadlock_verdict_of(verdict, &analysis);
    deadlock_analysis_free(&analysis);
    return is_read;
}

static void free_sentences(sentence_list *sentences) {
    for (size_t index = 0; index < sentences->count; index++)
        free(sentences->items[index]);
    free(sentences->items);
}

void deadlock_verdict_free(struct deadlock_verdict *verdict) {
    free(verdict->deadlocked.items);
    free(verdict->possibly_deadlocked.items);
    free(verdict->unfollowed.items);
    free(verdict->missing.items);
    free(verdict->holding_up.items);
    free_sentences(&verdict->places);
    free_sentences(&verdict->conclusions);
    free_sentences(&verdict->mismatches);
    free_sentences(&verdict->near_misses);
}

const char *deadlock_outcome_text(enum deadlock_outcome outcome) {
    static const char *const texts[] = {"no cycle", "undecided", "possible deadlock", "deadlock"};
    return texts[outcome];
}
