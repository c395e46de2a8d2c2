/* Books each wait, and finds its root causes.
 *
 * A wait is the difference of two chains of work: the one that led to the late partner, and the
 * one that led to the waiting call. Both are followed back to where they meet. The ranks whose
 * time in the late chain stands out most from their time in the other share the wait. */
#include "analysis/waits/study.h"

#include "base/hash.h"

enum { LINKS_OF_A_WAVE = 8 };

struct suspects {
    struct strand *ranks[MOST_LINKS + 3];
    int count;
};

/* A place on a chain. Its link covers the time up to `until_ns`. */
struct trail {
    const struct link *link;
    int64_t until_ns;
};

static void charge(struct suspects *suspects, const struct strand *strand, int64_t ns) {
    struct strand *main = strand->main;
    if (!main->is_suspect) {
        main->is_suspect = true;
        main->excess_ns = 0;
        suspects->ranks[suspects->count++] = main;
    }
    main->excess_ns += ns;
}

static const struct link *link_before(const struct study *study, const struct link *link) {
    return link->before && study->link_count - link->before <= study->link_mask
               ? &study->links[link->before & study->link_mask]
               : NULL;
}

/* If the chains do not meet in time, both are cut at one instant. A wait that every link so far
 * has passed on then comes from further back, and the oldest link knows from whom. */
static void compare_chains(const struct study *study, const struct wait *wait,
                           struct suspects *suspects) {
    struct trail late = {wait->cause, wait->until_ns},
                 early = {&wait->strand->now.link, wait->until_ns - wait->whole_ns};
    int passed_on = 0;
    for (int links = 1;; links++) {
        if (late.link->strand == early.link->strand &&
            late.link->since_ns == early.link->since_ns) {
            charge(suspects, late.link->strand, late.until_ns - early.until_ns);
            return;
        }
        bool is_late = late.link->since_ns >= early.link->since_ns;
        struct trail *newer = is_late ? &late : &early, *older = is_late ? &early : &late;
        int64_t since_ns = newer->link->since_ns, sign = is_late ? 1 : -1;
        charge(suspects, newer->link->strand, sign * time_max(newer->until_ns - since_ns, 0));
        if (is_late)
            passed_on = late.link->waited_ns >= wait->whole_ns / 2 ? passed_on + 1 : -MOST_LINKS;
        const struct link *before = links < MOST_LINKS ? link_before(study, newer->link) : NULL;
        if (!before) {
            charge(suspects, older->link->strand, -sign * time_max(older->until_ns - since_ns, 0));
            break;
        }
        *newer = (struct trail){before, time_min(since_ns, newer->until_ns)};
    }
    struct strand *culprit = late.link->culprit;
    if (passed_on >= LINKS_OF_A_WAVE && culprit) {
        charge(suspects, culprit, 0);
        culprit->excess_ns = time_max(culprit->excess_ns, late.link->excess_ns);
    }
}

/* Keeps those with an excess, the largest first. */
static void rank_suspects(struct suspects *suspects) {
    int kept = 0;
    for (int at = 0; at < suspects->count; at++) {
        struct strand *main = suspects->ranks[at];
        main->is_suspect = false;
        if (main->excess_ns <= 0)
            continue;
        int place = kept++;
        for (; place > 0 && suspects->ranks[place - 1]->excess_ns < main->excess_ns; place--)
            suspects->ranks[place] = suspects->ranks[place - 1];
        suspects->ranks[place] = main;
    }
    suspects->count = kept;
}

/* Of a cause's cases, those come first for which it got most of the blame. */
static void add_part(struct study *study, struct map *parts, uint32_t loss, int32_t rank,
                     const struct wait *wait, int64_t ns, int32_t culprit) {
    struct rank_part *part = map_insert(parts, pair_key(loss, (uint32_t)rank));
    if (!part) {
        fail_memory(study->error);
        return;
    }
    add_time(&part->ns, ns);
    int order = parts == &study->causers && part->example.strand
                    ? (culprit == rank) - (part->culprit == rank)
                    : 0;
    if (ns <= 0 || (order ? order < 0 : ns <= part->example.ns))
        return;
    part->example = (struct example){wait->strand, ns, clipped(study, wait->from_ns),
                                     clipped(study, wait->until_ns)};
    part->culprit = culprit;
}

/* Cuts the largest excesses down to one level, so that what is cut off is the wait. */
static void share_blame(struct study *study, const struct suspects *suspects,
                        const struct wait *wait, uint32_t loss) {
    int64_t ns = wait->whole_ns;
    int count = 0;
    int64_t sum_ns = 0;
    while (count < suspects->count &&
           (count == 0 || (sum_ns - ns) / count < suspects->ranks[count]->excess_ns))
        add_time(&sum_ns, suspects->ranks[count++]->excess_ns);
    int64_t left_ns = wait->ns;
    for (int at = count - 1; at >= 0; at--) {
        struct strand *main = suspects->ranks[at];
        int64_t whole_part_ns = sum_ns < ns ? time_share(ns, main->excess_ns, sum_ns)
                                            : main->excess_ns - (sum_ns - ns) / count;
        int64_t part_ns =
            at == 0 ? left_ns
                    : time_min(time_share(wait->ns, time_min(whole_part_ns, ns), ns), left_ns);
        left_ns -= part_ns;
        add_time(&main->caused_ns, part_ns);
        add_part(study, &study->causers, loss, main->rank, wait, part_ns, suspects->ranks[0]->rank);
    }
}

static struct loss *loss_of(struct study *study, const struct wait *wait) {
    const struct strand *strand = wait->strand;
    uint32_t kind = wait->avoidable_ns > wait->ns / 2 ? WRONG_ORDER
                    : wait->is_stalled                ? STALLED
                                                      : wait->pattern;
    struct loss loss = {.kind = kind,
                        .pattern = wait->pattern,
                        .name = strand->call.name,
                        .region = stack_innermost(&strand->regions),
                        .site = strand->call.site,
                        .places = 1,
                        .added_to = (uint32_t)study->losses.count};
    uint64_t key = hash_word(hash_word(loss_key(&loss), loss.region), loss.site);
    uint32_t *number = map_insert(&study->loss_numbers, key);
    if (number && !*number && ARRAY_PUSH(study->losses, loss))
        *number = (uint32_t)study->losses.count;
    return number && *number ? &study->losses.items[*number - 1] : NULL;
}

static void add_to_sums(struct study *study, const struct wait *wait,
                        const struct suspects *suspects) {
    struct loss *loss = loss_of(study, wait);
    if (!loss) {
        fail_memory(study->error);
        return;
    }
    pairs_add(study, wait->pattern, wait);
    if (wait->is_out_of_order)
        pairs_add(study, WRONG_ORDER, wait);
    uint32_t number = (uint32_t)(loss - study->losses.items);
    add_time(&loss->ns, wait->ns);
    presumed_add(&loss->presumed, &wait->presumed);
    add_part(study, &study->waiters, number, wait->strand->rank, wait, wait->ns,
             suspects->ranks[0]->rank);
    share_blame(study, suspects, wait, number);
}

void book_wait(struct study *study, const struct wait *wait) {
    struct strand *strand = wait->strand;
    struct suspects suspects;
    suspects.count = 0;
    compare_chains(study, wait, &suspects);
    rank_suspects(&suspects);
    if (suspects.count == 0) {
        suspects.ranks[suspects.count++] = wait->cause->strand->main;
        suspects.ranks[0]->excess_ns = wait->whole_ns;
    }
    if (strand->main->is_selected && wait->ns > 0)
        add_to_sums(study, wait, &suspects);
    if (!wait->holds_up)
        return;
    study->links[++study->link_count & study->link_mask] = *wait->cause;
    strand->now.link = (struct link){.strand = strand,
                                     .since_ns = wait->until_ns,
                                     .waited_ns = wait->whole_ns,
                                     .before = study->link_count,
                                     .culprit = suspects.ranks[0],
                                     .excess_ns = suspects.ranks[0]->excess_ns};
    steps_push(&study->steps,
               (struct step){wait->until_ns, wait->cause->strand->index, strand->index});
}
