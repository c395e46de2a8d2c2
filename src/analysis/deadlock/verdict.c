#include "analysis/deadlock/sentences.h"
#include "base/hash.h"
#include "base/units.h"
#include "model/record.h"

#include <stdlib.h>
#include <string.h>

/* Ranks of which the same is to be said. */
struct likeness {
    char *text;
    rising_ranks ranks;
    bool has_time;
    int64_t shortest_ns, longest_ns;
};

struct likenesses {
    const struct standstill *standstill;
    ARRAY_OF(struct likeness) list;
    struct map by_hash;
};

static void add_sentence(const struct standstill *standstill, sentence_list *list,
                         struct sentence sentence) {
    char *text = ARRAY_RESERVE(*list, list->count + 1) ? strdup(sentence.text) : NULL;
    if (text)
        list->items[list->count++] = text;
    else
        fail_memory(standstill->error);
}

static void add_rank_if(const struct standstill *standstill, bool is_listed, rising_ranks *ranks,
                        int32_t rank) {
    if (is_listed && !ARRAY_PUSH(*ranks, rank))
        fail_memory(standstill->error);
}

/* `halt` is NULL if the sentence is about the whole rank. */
static void join_likeness(struct likenesses *all, const char *text, int32_t rank,
                          const struct halt *halt) {
    size_t *place = map_insert(&all->by_hash, hash_span(0, span_of(text)));
    if (place && *place == 0 &&
        ARRAY_PUSH(all->list, (struct likeness){.shortest_ns = INT64_MAX})) {
        *place = all->list.count;
        all->list.items[*place - 1].text = strdup(text);
    }
    struct likeness *likeness = place && *place ? &all->list.items[*place - 1] : NULL;
    if (!likeness || !likeness->text || !ARRAY_PUSH(likeness->ranks, rank)) {
        fail_memory(all->standstill->error);
    } else if (halt && halt->is_alive) {
        likeness->has_time = true;
        likeness->shortest_ns = time_min(likeness->shortest_ns, time_there(all->standstill, halt));
        likeness->longest_ns = time_max(likeness->longest_ns, time_there(all->standstill, halt));
    }
}

static void group_rank(struct likenesses *all, int32_t index) {
    const struct halted_rank *rank = &all->standstill->ranks[index];
    if (!rank->has_log || rank->status == MPELOG_FINISHED || rank->halt_count == 0) {
        join_likeness(all,
                      !rank->has_log                    ? "no log here"
                      : rank->status == MPELOG_FINISHED ? "finished"
                                                        : "nothing logged",
                      index, NULL);
        return;
    }
    for (size_t place = rank->first_halt; place < rank->first_halt + rank->halt_count; place++) {
        const struct halt *halt = &all->standstill->halts.items[place];
        join_likeness(all, halt_sentence(all->standstill, halt).text, index, halt);
    }
}

static struct sentence likeness_sentence(const struct likeness *likeness, bool is_live) {
    struct label shortest = duration_label(likeness->shortest_ns),
                 longest = duration_label(likeness->longest_ns);
    struct sentence sentence = {""};
    sentence_add_ranks(&sentence, &likeness->ranks);
    sentence_add(&sentence, ": %s", likeness->text);
    if (likeness->has_time && (!is_live || strcmp(shortest.text, longest.text) == 0))
        sentence_add(&sentence, " (for %s%s)", is_live ? "" : "at least ", shortest.text);
    else if (likeness->has_time)
        sentence_add(&sentence, " (for %s to %s)", shortest.text, longest.text);
    return sentence;
}

static void describe_places(struct standstill_verdict *verdict,
                            const struct standstill *standstill) {
    struct likenesses all = {.standstill = standstill, .by_hash = MAP_OF(size_t)};
    for (int32_t rank = 0; rank < standstill->rank_count; rank++)
        group_rank(&all, rank);
    for (size_t index = 0; index < all.list.count; index++) {
        struct likeness *likeness = &all.list.items[index];
        if (!standstill->error->failed)
            add_sentence(standstill, &verdict->places,
                         likeness_sentence(likeness, standstill->is_live));
        free(likeness->text);
        free(likeness->ranks.items);
    }
    free(all.list.items);
    map_free(&all.by_hash);
}

struct rank_summary {
    bool waits, is_unfollowed;
    uint32_t escapes;
};

static struct rank_summary summary_of(const struct standstill *standstill,
                                      const struct halted_rank *rank) {
    struct rank_summary summary = {.is_unfollowed = rank->may_hide_calls && rank->halt_count == 0};
    for (size_t place = rank->first_halt; place < rank->first_halt + rank->halt_count; place++) {
        const struct halt *halt = &standstill->halts.items[place];
        summary.is_unfollowed |= halt->is_unfollowed;
        for (size_t index = 0; index < halt->wishes.count; index++) {
            const struct wish *wish = &halt->wishes.items[index];
            if (wish->need == NO_NEED)
                continue;
            const struct need *need = &standstill->needs.items[wish->need];
            summary.waits = true;
            summary.escapes |=
                wish->escapes |
                (need->kind == NEEDS_SOME && need->ranks.count > 1 ? BY_EARLY_RETURN : 0);
        }
    }
    return summary;
}

static void list_ranks(struct standstill_verdict *verdict, const struct standstill *standstill) {
    bool *is_needed = calloc((size_t)standstill->rank_count + 1, sizeof *is_needed);
    if (!is_needed) {
        fail_memory(standstill->error);
        return;
    }
    for (size_t need = 0; need < standstill->needs.count; need++)
        for (size_t index = 0; index < standstill->needs.items[need].ranks.count; index++)
            is_needed[standstill->needs.items[need].ranks.items[index]] = true;
    for (int32_t index = 0; index < standstill->rank_count; index++) {
        const struct halted_rank *rank = &standstill->ranks[index];
        struct rank_summary summary = summary_of(standstill, rank);
        add_rank_if(standstill, summary.is_unfollowed, &verdict->unfollowed, index);
        verdict->has_finished &= rank->status == MPELOG_FINISHED;
        add_rank_if(standstill, rank->is_in_cycle, &verdict->deadlocked, index);
        add_rank_if(standstill, rank->may_be_in_cycle, &verdict->possibly_deadlocked, index);
        add_rank_if(standstill, !rank->has_log, &verdict->missing, index);
        add_rank_if(standstill, is_needed[index] && !summary.waits, &verdict->holding_up, index);
    }
    free(is_needed);
}

static struct sentence cycle_sentence(const char *finding, const rising_ranks *ranks) {
    struct sentence sentence = {""};
    sentence_add(&sentence, "%s: ", finding);
    sentence_add_ranks(&sentence, ranks);
    sentence_add(&sentence,
                 ranks->count > 1 ? " wait for each other in a cycle" : " waits for itself");
    return sentence;
}

static struct sentence possible_cycle_sentence(const struct standstill *standstill,
                                               const rising_ranks *ranks) {
    uint32_t escapes = 0, caveats = 0;
    for (size_t index = 0; index < ranks->count; index++) {
        escapes |= summary_of(standstill, &standstill->ranks[ranks->items[index]]).escapes;
        caveats |= standstill->ranks[ranks->items[index]].caveats;
    }
    /* The doubt may lie with a rank that they wait for. */
    for (int32_t index = 0; !escapes && index < standstill->rank_count; index++)
        caveats |= standstill->ranks[index].caveats;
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

static struct sentence blind_spot_sentence(const struct standstill_verdict *verdict) {
    struct sentence sentence = {""};
    sentence_add(&sentence, verdict->outcome == STANDSTILL_UNDECIDED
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

static void conclude(struct standstill_verdict *verdict, const struct standstill *standstill) {
    bool has_blind_spot =
        !verdict->has_finished && verdict->unfollowed.count + verdict->missing.count > 0;
    verdict->outcome = verdict->deadlocked.count            ? STANDSTILL_DEADLOCK
                       : verdict->possibly_deadlocked.count ? STANDSTILL_POSSIBLE_DEADLOCK
                       : has_blind_spot                     ? STANDSTILL_UNDECIDED
                                                            : STANDSTILL_NO_CYCLE;
    sentence_list *list = &verdict->conclusions;
    if (verdict->deadlocked.count > 0)
        add_sentence(standstill, list, cycle_sentence("deadlock", &verdict->deadlocked));
    if (verdict->possibly_deadlocked.count > 0)
        add_sentence(standstill, list,
                     possible_cycle_sentence(standstill, &verdict->possibly_deadlocked));
    if (has_blind_spot)
        add_sentence(standstill, list, blind_spot_sentence(verdict));
    if (verdict->outcome == STANDSTILL_NO_CYCLE)
        add_sentence(standstill, list,
                     (struct sentence){"No ranks wait for each other in a cycle."});
}

static void describe_job(struct standstill_verdict *verdict, const struct standstill *standstill) {
    struct sentence headline = {""};
    sentence_add(&headline, "%s %s after it started.",
                 verdict->is_live        ? "The job is running,"
                 : verdict->has_finished ? "The job finished"
                                         : "The job is dead; its last record is from",
                 duration_label(standstill->end_ns).text);
    verdict->headline = strdup(headline.text);
    if (!verdict->headline)
        fail_memory(standstill->error);
}

bool standstill_verdict_of(struct standstill_verdict *verdict,
                           const struct standstill *standstill) {
    *verdict = (struct standstill_verdict){.is_live = standstill->is_live, .has_finished = true};
    list_ranks(verdict, standstill);
    describe_job(verdict, standstill);
    describe_places(verdict, standstill);
    conclude(verdict, standstill);
    for (size_t index = 0; index < standstill->mismatches.count; index++)
        add_sentence(standstill, &verdict->mismatches,
                     mismatch_sentence(standstill, &standstill->mismatches.items[index]));
    for (size_t index = 0; index < standstill->near_misses.count; index++)
        add_sentence(standstill, &verdict->near_misses,
                     near_miss_sentence(standstill, &standstill->near_misses.items[index]));
    return !standstill->error->failed;
}

bool standstill_verdict_read(struct standstill_verdict *verdict, mpelog_file *log,
                             struct error *error) {
    struct standstill standstill;
    *verdict = (struct standstill_verdict){0};
    bool is_read =
        standstill_read(&standstill, log, error) && standstill_verdict_of(verdict, &standstill);
    standstill_free(&standstill);
    return is_read;
}

static void free_sentences(sentence_list *sentences) {
    for (size_t index = 0; index < sentences->count; index++)
        free(sentences->items[index]);
    free(sentences->items);
}

void standstill_verdict_free(struct standstill_verdict *verdict) {
    free(verdict->deadlocked.items);
    free(verdict->possibly_deadlocked.items);
    free(verdict->unfollowed.items);
    free(verdict->missing.items);
    free(verdict->holding_up.items);
    free(verdict->headline);
    free_sentences(&verdict->places);
    free_sentences(&verdict->conclusions);
    free_sentences(&verdict->mismatches);
    free_sentences(&verdict->near_misses);
}

const char *standstill_outcome_text(enum standstill_outcome outcome) {
    static const char *const texts[] = {"no cycle", "undecided", "possible deadlock", "deadlock"};
    return texts[outcome];
}
