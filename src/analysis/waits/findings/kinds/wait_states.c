/* The waits that no cause explains, by their kind and place. */
#include "analysis/waits/findings/kinds.h"
#include "analysis/waits/findings/unexplained.h"

#include <stdlib.h>

/* Shares of the run. Below the first, all waiting together is the noise of any machine. */
static const double NOTABLE_WAITING = 0.05, NOTABLE_WAIT = 0.01;
/* So is twice as much, if the ranks work about as long as each other. */
static const double EVEN_LOAD = 0.975;

/* There is one for each group of waits. Groups of one kind and call that are each too small for a
 * finding may make one together: they are added to the first of them, and the others stay empty. */
struct joined_group {
    int64_t ns;
    struct place place;
    uint32_t places;
    uint32_t added_to; /* the index of that first one, or its own */
};

static bool join_small_groups(const struct evidence *evidence, const wait_parts *left,
                              struct joined_group *joined) {
    for (const struct wait_part *part = left->items; part < left->items + left->count; part++)
        add_time(&joined[part->whole->group].ns, part->ns);
    struct map firsts = MAP_OF(struct joined_group *);
    uint32_t at = 0;
    for (; at < evidence->waits->groups.count; at++) {
        const struct wait_group *group = &evidence->waits->groups.items[at];
        int64_t ns = joined[at].ns;
        joined[at] = (struct joined_group){ns, group->place, 1, at};
        if (ns == 0 || is_share_of_run(evidence->run, (double)ns, NOTABLE_WAIT))
            continue;
        struct joined_group **first = map_insert(&firsts, wait_group_call_key(group));
        if (!first)
            break;
        if (!*first) {
            *first = &joined[at];
            continue;
        }
        add_time(&(*first)->ns, ns);
        (*first)->place = common_place((*first)->place, group->place);
        (*first)->places++;
        joined[at] = (struct joined_group){.added_to = (*first)->added_to};
    }
    map_free(&firsts);
    return at == evidence->waits->groups.count;
}

static void say_what_is_missing(struct finding *finding, const struct stretches *stretches,
                                uint32_t kind) {
    finding->cause_kind = "unknown";
    finding->advice =
        texts_format(finding->texts, "The log does not show what delays the late ranks. %s %s",
                     what_to_record(stretches), remedy_of_wait(kind));
}

static void describe(struct finding *finding, const struct evidence *evidence,
                     const wait_parts *left, const struct joined_group *joined, uint32_t index) {
    wait_parts parts = {0};
    for (const struct wait_part *part = left->items; part < left->items + left->count; part++)
        if (joined[part->whole->group].added_to == index && !ARRAY_PUSH(parts, *part))
            fail_memory(evidence->trace->error);
    uint32_t kind = finding_describe_waits(finding, evidence, &parts);
    finding->place = joined[index].place;
    finding->places = joined[index].places;
    say_what_is_missing(finding, evidence->stretches, kind);
    free(parts.items);
}

/* Much waiting in many small pieces is still reported, by its largest. */
static void offer_groups(const struct evidence *evidence, const struct joined_group *joined,
                         struct ranking *ranking) {
    keyed_times order = {0};
    double all_ns = 0;
    for (size_t at = 0; at < evidence->waits->groups.count; at++) {
        all_ns += (double)joined[at].ns;
        times_add(&order, at, joined[at].ns, evidence->trace->error);
    }
    times_sort(&order);
    bool is_even = evidence->efficiency->load_balance >= EVEN_LOAD;
    double share =
        has_evidence(evidence->stretches) ? NOTABLE_JITTER : (is_even ? 2 : 1) * NOTABLE_WAITING;
    bool is_much = is_share_of_run(evidence->run, all_ns, share);
    for (size_t at = 0; at < order.count; at++) {
        int64_t ns = order.items[at].ns;
        bool is_large =
            ns == order.items[0].ns || is_share_of_run(evidence->run, (double)ns, NOTABLE_WAIT);
        struct finding *finding = offer_finding(ranking, ns, is_much && is_large ? NOTABLE : MINOR);
        if (finding)
            describe(finding, evidence, &ranking->unexplained->waits, joined,
                     (uint32_t)order.items[at].key);
    }
    free(order.items);
}

void find_wait_states(const struct evidence *evidence, struct ranking *ranking) {
    struct joined_group *joined = calloc(evidence->waits->groups.count + 1, sizeof *joined);
    if (joined && join_small_groups(evidence, &ranking->unexplained->waits, joined))
        offer_groups(evidence, joined, ranking);
    else
        fail_memory(evidence->trace->error);
    free(joined);
}
