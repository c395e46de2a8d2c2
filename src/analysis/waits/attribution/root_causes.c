#include "analysis/waits/attribution/root_causes.h"

#include <stdlib.h>

enum { LEAST_LINKS = 1 << 14, LINKS_A_RANK = 64, FOLLOWED_LINKS = 128, LINKS_OF_A_WAVE = 8 };

/* The ranks in two chains, each with its excess. */
struct candidates {
    struct root_cause items[FOLLOWED_LINKS + 3];
    int count;
    uint8_t *slots;
};

/* A place on a chain. Its link covers the time up to `until_ns`. */
struct chain_cursor {
    const struct chain_link *link;
    int64_t until_ns;
};

bool root_causes_open(struct root_causes *causes, const struct timelines *timelines,
                      struct wait_totals *totals, struct steps *steps) {
    size_t links = LEAST_LINKS;
    while (links < LINKS_A_RANK * timelines->main_count)
        links *= 2;
    *causes = (struct root_causes){.totals = totals,
                                   .steps = steps,
                                   .links = malloc(links * sizeof *causes->links),
                                   .link_mask = links - 1,
                                   .slots = calloc(timelines->main_count + 1, 1)};
    return (causes->links && causes->slots) || fail_memory(timelines->trace->error);
}

void root_causes_close(struct root_causes *causes) {
    free(causes->links);
    free(causes->slots);
}

static inline int64_t *excess_of(struct candidates *candidates, const struct timeline *timeline) {
    uint8_t *slot = &candidates->slots[timeline->main->index];
    if (!*slot) {
        candidates->items[candidates->count++] = (struct root_cause){timeline->main, 0};
        *slot = (uint8_t)candidates->count;
    }
    return &candidates->items[*slot - 1].ns;
}

static const struct chain_link *link_before(const struct root_causes *causes,
                                            const struct chain_link *link) {
    return link->before && causes->link_count - link->before <= causes->link_mask
               ? &causes->links[link->before & causes->link_mask]
               : NULL;
}

/* If the chains do not meet in time, both are cut at one instant. A wait that every link so far
 * has passed on then comes from further back, and the oldest link knows from whom. */
static void compare_chains(const struct root_causes *causes, const struct wait *wait,
                           struct candidates *candidates) {
    struct chain_cursor late = {wait->partner, wait->until_ns},
                        early = {&wait->timeline->now.link, wait->until_ns - wait->whole_ns};
    int passed_on = 0;
    for (int links = 1;; links++) {
        if (late.link->timeline == early.link->timeline &&
            late.link->since_ns == early.link->since_ns) {
            *excess_of(candidates, late.link->timeline) += late.until_ns - early.until_ns;
            return;
        }
        bool is_late = late.link->since_ns >= early.link->since_ns;
        struct chain_cursor *newer = is_late ? &late : &early, *older = is_late ? &early : &late;
        int64_t since_ns = newer->link->since_ns, sign = is_late ? 1 : -1;
        *excess_of(candidates, newer->link->timeline) +=
            sign * time_max(newer->until_ns - since_ns, 0);
        if (is_late)
            passed_on =
                late.link->waited_ns >= wait->whole_ns / 2 ? passed_on + 1 : -FOLLOWED_LINKS;
        const struct chain_link *before =
            links < FOLLOWED_LINKS ? link_before(causes, newer->link) : NULL;
        if (!before) {
            *excess_of(candidates, older->link->timeline) -=
                sign * time_max(older->until_ns - since_ns, 0);
            break;
        }
        *newer = (struct chain_cursor){before, time_min(since_ns, newer->until_ns)};
    }
    if (passed_on >= LINKS_OF_A_WAVE && late.link->main_cause) {
        int64_t *excess_ns = excess_of(candidates, late.link->main_cause);
        *excess_ns = time_max(*excess_ns, late.link->excess_ns);
    }
}

/* Keeps those with an excess, the largest first. */
static void sort_candidates(struct candidates *candidates) {
    struct root_cause *items = candidates->items;
    int kept = 0;
    for (int at = 0; at < candidates->count; at++) {
        struct root_cause candidate = items[at];
        candidates->slots[candidate.main->index] = 0;
        if (candidate.ns <= 0)
            continue;
        int place = kept++;
        for (; place > 0 && items[place - 1].ns < candidate.ns; place--)
            items[place] = items[place - 1];
        items[place] = candidate;
    }
    candidates->count = kept;
}

/* Cuts the largest excesses down to one level, so that what is cut off is the wait. The ranks that
 * are cut stay, each with its part of the wait in place of its excess. */
static void share_wait(struct candidates *candidates, const struct wait *wait) {
    struct root_cause *items = candidates->items;
    int64_t ns = wait->whole_ns, sum_ns = 0, left_ns = wait->ns;
    int count = 0;
    while (count < candidates->count && (count == 0 || (sum_ns - ns) / count < items[count].ns))
        add_time(&sum_ns, items[count++].ns);
    for (int at = count - 1; at > 0; at--) {
        int64_t whole_part_ns = sum_ns < ns ? time_share(ns, items[at].ns, sum_ns)
                                            : items[at].ns - (sum_ns - ns) / count;
        items[at].ns = time_min(time_share(wait->ns, time_min(whole_part_ns, ns), ns), left_ns);
        left_ns -= items[at].ns;
    }
    items[0].ns = left_ns;
    candidates->count = count;
}

void attribute_wait(struct root_causes *causes, const struct wait *wait) {
    struct timeline *timeline = wait->timeline;
    const struct timeline *partner = wait->partner->timeline;
    struct candidates candidates; /* too large to clear for each wait */
    candidates.count = 0;
    candidates.slots = causes->slots;
    compare_chains(causes, wait, &candidates);
    sort_candidates(&candidates);
    if (candidates.count == 0)
        candidates.items[candidates.count++] = (struct root_cause){partner->main, wait->whole_ns};
    struct root_cause largest = candidates.items[0];
    if (timeline->is_selected && wait->ns > 0) {
        share_wait(&candidates, wait);
        wait_totals_add(causes->totals, wait, candidates.items, candidates.count);
    }
    if (!wait->holds_up)
        return;
    causes->links[++causes->link_count & causes->link_mask] = *wait->partner;
    timeline->now.link = (struct chain_link){.timeline = timeline,
                                             .since_ns = wait->until_ns,
                                             .waited_ns = wait->whole_ns,
                                             .before = causes->link_count,
                                             .main_cause = largest.main,
                                             .excess_ns = largest.ns};
    steps_push(causes->steps, (struct step){wait->until_ns, partner->index, timeline->index});
}
