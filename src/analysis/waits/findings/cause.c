#include "analysis/waits/findings/cause.h"

#include "analysis/waits/findings/unexplained.h"

/* Waits of this part of a finding give it their keys. */
static const double PART_OF_WAITS = 0.25;
/* Claims are estimates. So waits that exceed them by no more than this have the same cause. */
static const double CLAIM_ERROR = 0.125;

static void add_claim(const struct evidence *evidence, struct cause *cause, struct claim claim,
                      enum side side, double ns) {
    claim.ns[side] = ns > 0 ? time_min(rounded_ns(ns), claim.row->sides[side].usage.wall_ns) : 0;
    if (claim.ns[side] > 0 && !ARRAY_PUSH(cause->claims, claim))
        fail_memory(evidence->trace->error);
}

void cause_claim(const struct evidence *evidence, struct cause *cause,
                 const struct thread_stretches *thread, const struct stretch *row, enum side side,
                 double ns) {
    if (row) {
        add_claim(evidence, cause, (struct claim){.thread = thread, .row = row}, side, ns);
        return;
    }
    for (row = thread->rows.items; row < thread->rows.items + thread->rows.count; row++)
        add_claim(evidence, cause, (struct claim){.thread = thread, .row = row}, side,
                  ns * share_of((double)row->sides[side].usage.wall_ns,
                                (double)thread->totals[side].wall_ns));
}

struct rank_claims {
    int64_t ns[SIDES];
    int64_t waits_ns; /* that the rank has itself */
};

/* What an offer would take. */
struct settlement {
    const struct evidence *evidence;
    struct unexplained *left;
    struct cause *cause;
    struct rank_claims *ranks; /* by the index of a main timeline */
    wait_parts waits;          /* an item for each unexplained one */
    int64_t *call_ns;          /* by name */
    struct map waits_inside;   /* of int64_t: claimed inside MPI, by place_key */
    struct map ends;           /* of int64_t: claimed outside MPI, by place_key of the next call */
    int64_t own_ns, waits_ns, transfer_ns; /* claimed by counted ranks; and what that explains */
    int64_t overlap_ns;                    /* of what it explains, what may be in `own_ns` too */
};

static uint64_t place_key(uint32_t call, uint64_t site) {
    return site + call;
}

static uint64_t place_of_part(const struct settlement *deal, const struct wait_part *part) {
    const struct place *place = &deal->evidence->waits->groups.items[part->whole->group].place;
    return place_key(place->call, place->site);
}

static struct rank_claims *claims_of(const struct settlement *deal, int32_t rank) {
    return &deal->ranks[deal->evidence->timelines->mains[rank]->index];
}

/* Of a claim inside a call, the call's waits have the same part as of all its time. */
static bool add_up_inside(struct settlement *deal, const struct claim *claim) {
    const struct stretch *row = claim->row;
    int64_t ns = claim->ns[INSIDE_MPI], wall_ns = row->sides[INSIDE_MPI].usage.wall_ns;
    if (ns == 0 || row->to.call == NO_CALL || !claim->thread->timeline->is_selected)
        return true;
    int64_t waited_ns = time_share(ns, time_min(row->waited_ns, wall_ns), wall_ns);
    add_time(&deal->call_ns[row->to.call], ns - waited_ns);
    return add_time_at(&deal->waits_inside, place_key(row->to.call, row->to.site), waited_ns);
}

static bool add_up_claims(struct settlement *deal) {
    struct cause *cause = deal->cause;
    for (struct claim *claim = cause->claims.items;
         claim < cause->claims.items + cause->claims.count; claim++) {
        const struct timeline *timeline = claim->thread->timeline;
        for (int side = 0; side < SIDES; side++) {
            int64_t *ns = &claim->ns[side];
            if (!cause->counts_only_waits) {
                *ns =
                    time_max(*ns - claimed_ns(deal->left, claim->row, side, cause->code.group), 0);
                *ns = time_min(*ns, time_max(claim->row->sides[side].usage.wall_ns -
                                                 claimed_ns(deal->left, claim->row, side, NULL),
                                             0));
                add_time(&deal->own_ns, timeline->is_selected ? *ns : 0);
            }
            add_time(&claims_of(deal, timeline->rank)->ns[side], *ns);
        }
        struct call_site to = claim->row->to;
        if (!add_up_inside(deal, claim) ||
            !add_time_at(&deal->ends, place_key(to.call, to.site), claim->ns[OUTSIDE_MPI]))
            return false;
    }
    FOR_EACH_VALUE(const struct rank_part, waiter, &deal->evidence->waits->waiters)
        add_time(&claims_of(deal, waiter->rank)->waits_ns, waiter->ns);
    return true;
}

/* Takes up to `ns` more of an unexplained part, and returns how much that was. */
static int64_t take_wait(struct settlement *deal, size_t at, int64_t ns) {
    int64_t *taken_ns = &deal->waits.items[at].ns;
    ns = time_max(time_min(ns, deal->left->waits.items[at].ns - *taken_ns), 0);
    *taken_ns += ns;
    return ns;
}

static void take_waits_inside(struct settlement *deal) {
    for (size_t at = 0; deal->waits_inside.count && at < deal->waits.count; at++) {
        int64_t *ns = map_find(&deal->waits_inside, place_of_part(deal, &deal->waits.items[at]));
        if (ns)
            *ns -= take_wait(deal, at, *ns);
    }
}

/* An earlier cause may have explained time in these calls that it did not claim there. */
static void drop_explained_inside(struct settlement *deal) {
    const struct trace *trace = deal->evidence->trace;
    const struct unexplained *left = deal->left;
    FOR_EACH_VALUE(const int64_t, untaken_ns, &deal->waits_inside)
        deal->own_ns = time_max(deal->own_ns - *untaken_ns, 0);
    for (uint32_t name = 0; name < trace->name_count; name++) {
        int64_t left_ns = trace->roles[name].is_poll ? left->polling_ns : left->call_ns[name];
        deal->own_ns = time_max(deal->own_ns - time_max(deal->call_ns[name] - left_ns, 0), 0);
    }
}

/* A rank that is slow in a call of its own, as in writing a file, is late like any other. */
static int64_t delay_of(const struct rank_claims *rank) {
    return rank->ns[OUTSIDE_MPI] + rank->ns[INSIDE_MPI];
}

/* How long all ranks may have been held up: each by as much as the worst has more than itself. */
static double explained_delays(struct settlement *deal, int64_t *worst_ns) {
    const struct timelines *timelines = deal->evidence->timelines;
    int64_t second_ns = 0;
    for (size_t at = 0; at < timelines->main_count; at++) {
        second_ns = time_max(second_ns, time_min(*worst_ns, delay_of(&deal->ranks[at])));
        *worst_ns = time_max(*worst_ns, delay_of(&deal->ranks[at]));
    }
    double sum_ns = 0;
    for (size_t at = 0; at < timelines->main_count; at++) {
        const struct rank_claims *rank = &deal->ranks[at];
        const struct timeline *main = timelines->all.items[at];
        int64_t ns = time_min(*worst_ns - delay_of(rank), rank->waits_ns);
        if (deal->cause->strikes_anywhere) {
            int64_t mpi_ns = timeline_mpi_ns(deal->evidence->trace, main->representative);
            ns = time_min(delay_of(rank) == *worst_ns ? second_ns : *worst_ns,
                          time_max(mpi_ns, rank->waits_ns) - rank->ns[INSIDE_MPI]);
            /* Between two readings, time that was laid outside MPI may have passed inside it. */
            if (is_counted_rank(main))
                add_time(&deal->overlap_ns, time_max(time_min(ns, rank->ns[OUTSIDE_MPI]), 0));
        }
        sum_ns += is_counted_rank(main) ? (double)time_max(ns, 0) : 0;
    }
    return sum_ns;
}

/* The waits in the very calls that end the claimed stretches go first. */
static int64_t take_caused_waits(struct settlement *deal, int64_t ns, int64_t worst_ns) {
    int64_t slack_ns = rounded_ns(CLAIM_ERROR * (double)ns);
    for (int turn = 0; turn < 2; turn++)
        for (size_t at = 0; at < deal->waits.count && ns > 0; at++) {
            const struct wait_part *part = &deal->waits.items[at];
            if (delay_of(claims_of(deal, part->whole->rank)) <= worst_ns / 4 ||
                (turn == 0 && !map_find(&deal->ends, place_of_part(deal, part))))
                continue;
            bool takes_all = deal->left->waits.items[at].ns - part->ns - ns <= slack_ns;
            int64_t taken_ns = take_wait(deal, at, takes_all ? INT64_MAX : ns);
            add_time(&deal->waits_ns, taken_ns);
            ns -= taken_ns;
        }
    return time_max(ns, 0);
}

/* Takes the same share of each call that communicates. */
static void take_transfer(struct settlement *deal, int64_t ns) {
    const struct trace *trace = deal->evidence->trace;
    int64_t all_ns = 0;
    for (int turn = 0; turn < 2; turn++)
        for (uint32_t name = 0; name < trace->name_count; name++) {
            int64_t left_ns = deal->left->call_ns[name] - deal->call_ns[name];
            if (!trace->roles[name].communicates || trace->roles[name].is_io || left_ns <= 0)
                continue;
            if (turn == 0) {
                add_time(&all_ns, left_ns);
                continue;
            }
            left_ns = time_share(left_ns, time_min(ns, all_ns), all_ns);
            deal->call_ns[name] += left_ns;
            add_time(&deal->transfer_ns, left_ns);
        }
}

static bool settle(struct settlement *deal) {
    const struct evidence *evidence = deal->evidence;
    deal->ranks = calloc(evidence->timelines->main_count + 1, sizeof *deal->ranks);
    deal->call_ns = calloc(evidence->trace->name_count + 1, sizeof *deal->call_ns);
    if (!deal->ranks || !deal->call_ns ||
        !ARRAY_RESERVE(deal->waits, deal->left->waits.count + 1) || !add_up_claims(deal))
        return fail_memory(evidence->trace->error);
    for (size_t at = 0; at < deal->left->waits.count; at++)
        deal->waits.items[deal->waits.count++] =
            (struct wait_part){.whole = deal->left->waits.items[at].whole};
    take_waits_inside(deal);
    drop_explained_inside(deal);
    int64_t worst_ns = 0, delays_ns = rounded_ns(explained_delays(deal, &worst_ns));
    int64_t rest_ns = take_caused_waits(deal, delays_ns, worst_ns);
    if (deal->cause->strikes_anywhere)
        take_transfer(deal, rest_ns);
    return true;
}

static void carry_out(const struct settlement *deal) {
    const struct trace *trace = deal->evidence->trace;
    const struct cause *cause = deal->cause;
    struct unexplained *left = deal->left;
    unexplained_take_waits(left, deal->evidence, &deal->waits);
    for (uint32_t name = 0; name < trace->name_count; name++) {
        int64_t *ns = trace->roles[name].is_poll ? &left->polling_ns : &left->call_ns[name];
        *ns = time_max(*ns - deal->call_ns[name], 0);
    }
    for (size_t at = 0; at < cause->claims.count; at++)
        for (int side = 0; side < SIDES; side++) {
            const struct claim *claim = &cause->claims.items[at];
            if (claim->ns[side] &&
                !note_claimed(left, claim->row, side, cause->code.group, claim->ns[side]))
                fail_memory(trace->error);
        }
}

static keyed_times worst_claimants(const struct settlement *deal) {
    const struct timelines *timelines = deal->evidence->timelines;
    keyed_times ranks = {0};
    for (size_t at = 0; at < timelines->main_count; at++)
        times_add(&ranks, (uint64_t)timelines->all.items[at]->rank, delay_of(&deal->ranks[at]),
                  timelines->trace->error);
    keep_worst_ranks(&ranks);
    return ranks;
}

static void describe_claims(struct finding *finding, const struct settlement *deal) {
    const struct cause *cause = deal->cause;
    int64_t most_ns = 0;
    finding->kind = cause->kind;
    finding->ranks = worst_claimants(deal);
    for (size_t at = 0; at < cause->claims.count; at++)
        for (int side = 0; side < SIDES; side++) {
            const struct claim *claim = &cause->claims.items[at];
            const struct stretch_side *longest = &claim->row->sides[side];
            if (claim->ns[side] <= most_ns)
                continue;
            most_ns = claim->ns[side];
            finding->example = (struct example){claim->thread->timeline, most_ns, longest->from_ns,
                                                longest->until_ns};
            finding->place = side == INSIDE_MPI ? (struct place){.call = claim->row->to.call,
                                                                 .site = claim->row->to.site}
                                                : (struct place){.call = NO_CALL};
        }
}

static void describe(struct finding *finding, const struct settlement *deal) {
    const struct cause *cause = deal->cause;
    finding->cause_kind = cause->kind;
    finding->code = cause->code;
    if ((double)deal->waits_ns >= PART_OF_WAITS * (double)finding->ns)
        finding->remedy =
            remedy_of_wait(finding_describe_waits(finding, deal->evidence, &deal->waits));
    else
        describe_claims(finding, deal);
    if (!cause->counts_only_waits) {
        free(finding->causes.items);
        finding->causes = worst_claimants(deal);
        finding_add_figure(finding, "own_ns", (double)deal->own_ns);
    }
    finding_add_figure(finding, "waits_ns", (double)deal->waits_ns);
}

/* A more specific cause in the same function of the same rank, which has claimed too little. */
static struct finding *same_cause(struct ranking *ranking, const struct settlement *deal) {
    const struct cause *cause = deal->cause;
    for (struct finding *one = ranking->items; one < ranking->items + ranking->count; one++)
        if (cause->counts_only_waits && cause->code.function &&
            one->code.function == cause->code.function && one->cause_kind != cause->kind &&
            one->ns >= deal->waits_ns && one->causes.count > 0 &&
            delay_of(claims_of(deal, (int32_t)one->causes.items[0].key)) > 0)
            return one;
    return NULL;
}

static struct finding *offer(struct ranking *ranking, const struct settlement *deal) {
    int64_t ns = deal->own_ns;
    add_time(&ns, deal->waits_ns);
    add_time(&ns, deal->transfer_ns);
    ns = time_max(ns - deal->overlap_ns, deal->own_ns);
    double share = deal->cause->least_share > 0 ? deal->cause->least_share : NOTABLE_CAUSE;
    struct finding *finding = same_cause(ranking, deal);
    if (!finding && (ns == 0 || !is_share_of_run(ranking->run, (double)ns, share)))
        return NULL;
    carry_out(deal);
    if (finding) {
        for (size_t at = 0; at < finding->evidence.count; at++)
            if (strcmp(finding->evidence.items[at].key, "waits_ns") == 0)
                finding->evidence.items[at].value += (double)ns;
        ranking_grow(ranking, finding, ns);
        return NULL;
    }
    if ((finding = offer_finding(ranking, ns, NOTABLE)))
        describe(finding, deal);
    return finding;
}

struct finding *offer_cause(const struct evidence *evidence, struct ranking *ranking,
                            struct cause *cause) {
    struct settlement deal = {.evidence = evidence,
                              .left = ranking->unexplained,
                              .cause = cause,
                              .waits_inside = MAP_OF(int64_t),
                              .ends = MAP_OF(int64_t)};
    struct finding *finding = cause->claims.count && settle(&deal) ? offer(ranking, &deal) : NULL;
    free(deal.ranks);
    free(deal.waits.items);
    free(deal.call_ns);
    map_free(&deal.waits_inside);
    map_free(&deal.ends);
    ARRAY_FREE(cause->claims);
    return finding;
}
