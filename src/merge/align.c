/* Stands in for a clock measurement that was never made, when messages run backwards without it.
 *
 * A job that died has no second measurement, and so no drift. Ranks that ran alone have no offset.
 * Each message says how far ahead its receiver's clock can be at most, and its sender's behind.
 * The tightest bound of each pair of clocks is shared, and each worker then settles the clocks
 * alike, outwards from those that are known. What remains is left to the repair. */
#include "merge/job.h"
#include "merge/unify.h"

#include <stdlib.h>

/* A clock is moved until its fastest message takes this long, or halfway between its bounds. */
enum { LIKELY_LATENCY_NS = 2000, SHORTEST_BASE_NS = 1000000, BILLION = 1000000000 };
enum { KEY_SENDER, KEY_RECEIVER, MOST_DRIFT_PPB = BILLION / 10 };

/* Amounts are nanoseconds, or parts per billion. A loose clock is listed as an edge to itself. */
struct edge {
    int32_t sender, receiver;
    int64_t slack; /* the receiver's clock is at most this far ahead of the sender's */
};

struct loose_clock {
    bool is_settled;
    int64_t least, most, ahead;
};

struct solver {
    ARRAY_OF(struct edge) edges;
    struct map clocks;
    int64_t margin;
};

static bool is_loose(const struct rank_log *log, enum alignment alignment) {
    if (!log->directory || log->clock.owner == 0)
        return false;
    return alignment == ALIGN_OFFSETS ? log->is_adrift : log->clock.line.knots.count == 1;
}

static void skip_needless_steps(struct job *job) {
    int64_t has_loose[ALIGNED] = {0};
    for (const struct rank_log *log = job->logs; log < job->logs + job->rank_count; log++)
        for (int step = 0; step < ALIGNED; step++)
            has_loose[step] |= is_loose(log, (enum alignment)step);
    tree_combine(&job->worker, everyone(&job->worker), has_loose, sizeof has_loose, combine_maxima);
    while (job->alignment != ALIGNED && !has_loose[job->alignment])
        job->alignment++;
}

void choose_alignment(struct job *job) {
    job->alignment = ALIGN_OFFSETS;
    skip_needless_steps(job);
}

void bound_clocks(struct job *job, const int64_t *send, const int64_t *receive) {
    const struct clock_fit *clock = &job_log(job, (int32_t)send[END_SENDER])->clock;
    int64_t sent = send[END_POSTED] + send[END_DELAY], base = sent - clock->line.knots.items[0].to;
    int64_t slack = receive[END_POSTED] + receive[END_DELAY] - sent;
    if (clock->owner == receive[RECEIVE_CLOCK] ||
        (job->alignment == ALIGN_DRIFTS && base < SHORTEST_BASE_NS))
        return;
    if (job->alignment == ALIGN_DRIFTS)
        slack = scale_ticks(slack, (double)BILLION / (double)base);
    uint64_t key = timeline_key(clock->owner, (uint32_t)receive[RECEIVE_CLOCK]);
    bool is_known = map_find(&job->clock_bounds, key);
    int64_t *tightest = map_insert(&job->clock_bounds, key);
    if (!tightest)
        fail_memory(&job->worker.error);
    else if (!is_known || slack < *tightest)
        *tightest = slack;
}

static void share_edges(struct job *job, struct solver *solver) {
    struct items edges = items_empty(&job->worker.scratch, UNIFY_WORDS);
    size_t position = 0;
    uint64_t key;
    for (const int64_t *slack; (slack = map_next(&job->clock_bounds, &position, &key));)
        items_put(
            &edges,
            (int64_t[UNIFY_WORDS]){(int64_t)(key >> 32), (uint32_t)key, [UNIFY_PRIORITY] = *slack},
            NO_BLOB);
    map_free(&job->clock_bounds);
    for (const struct rank_log *log = job->logs; log < job->logs + job->rank_count; log++)
        if (is_loose(log, job->alignment))
            items_put(&edges, (int64_t[UNIFY_WORDS]){log->clock.owner, log->clock.owner}, NO_BLOB);
    unify_everywhere(&job->worker, &edges);
    struct item_reader reader = items_drain(&edges);
    for (const struct item *item; (item = items_next(&reader));) {
        struct edge edge = {(int32_t)item->words[KEY_SENDER], (int32_t)item->words[KEY_RECEIVER],
                            item->words[UNIFY_PRIORITY]};
        struct loose_clock *clock = edge.sender == edge.receiver
                                        ? map_insert(&solver->clocks, (uint32_t)edge.sender)
                                        : NULL;
        if (clock)
            *clock = (struct loose_clock){.least = INT64_MIN, .most = INT64_MAX};
        else if (edge.sender == edge.receiver || !ARRAY_PUSH(solver->edges, edge))
            fail_memory(&job->worker.error);
    }
    items_close(&reader);
}

static void bound_by_settled_clocks(struct solver *solver) {
    for (const struct edge *edge = solver->edges.items;
         edge < solver->edges.items + solver->edges.count; edge++) {
        struct loose_clock *sender = map_find(&solver->clocks, (uint32_t)edge->sender);
        struct loose_clock *receiver = map_find(&solver->clocks, (uint32_t)edge->receiver);
        bool knows_sender = !sender || sender->is_settled,
             knows_receiver = !receiver || receiver->is_settled;
        if (knows_sender && !knows_receiver)
            receiver->most =
                time_min(receiver->most, wrapping_add(sender ? sender->ahead : 0, edge->slack));
        if (knows_receiver && !knows_sender)
            sender->least = time_max(
                sender->least, wrapping_subtract(receiver ? receiver->ahead : 0, edge->slack));
    }
}

static bool has_both_bounds(const struct loose_clock *clock) {
    return clock->least != INT64_MIN && clock->most != INT64_MAX;
}

/* The bounds may be far apart and say little, so the clock moves no further than they demand. */
static void settle(struct loose_clock *clock, int64_t margin) {
    clock->is_settled = true;
    if (has_both_bounds(clock) && clock->most / 2 - clock->least / 2 <= margin)
        clock->ahead = clock->least / 2 + clock->most / 2;
    else if (clock->most < 0)
        clock->ahead = wrapping_subtract(clock->most, margin);
    else if (clock->least > 0)
        clock->ahead = wrapping_add(clock->least, margin);
}

static void solve(struct solver *solver) {
    for (bool has_unsettled = solver->edges.count > 0; has_unsettled;) {
        bound_by_settled_clocks(solver);
        bool has_progress = false;
        struct loose_clock *lowest = NULL;
        uint64_t owner, lowest_owner = UINT64_MAX;
        size_t position = 0;
        for (struct loose_clock *clock; (clock = map_next(&solver->clocks, &position, &owner));) {
            if (!clock->is_settled && (clock->least != INT64_MIN || clock->most != INT64_MAX)) {
                settle(clock, solver->margin);
                has_progress = true;
            } else if (!clock->is_settled && owner < lowest_owner) {
                lowest = clock;
                lowest_owner = owner;
            }
        }
        /* Clocks that no message ties to a known one are fitted to the lowest among them. */
        if (!has_progress && lowest)
            lowest->is_settled = true;
        has_unsettled = lowest;
    }
}

static void correct(struct rank_log *log, const struct loose_clock *loose, enum alignment alignment,
                    int64_t run_ns) {
    struct clock_fit *clock = &log->clock;
    if (alignment == ALIGN_OFFSETS) {
        move_clock(log, wrapping_subtract(0, loose->ahead));
        return;
    }
    if (loose->ahead < -MOST_DRIFT_PPB || loose->ahead > MOST_DRIFT_PPB)
        return;
    clock->line.outer_slope /= 1 + (double)loose->ahead / BILLION;
    clock->line.knots.items[0].slope = clock->line.outer_slope;
    clock->drift_ppb = loose->ahead;
    double doubt = (double)loose->most - (double)loose->least;
    clock->error_ns =
        has_both_bounds(loose)
            ? clock->error_ns + scale_ticks(run_ns, (doubt < 0 ? -doubt : doubt) / BILLION)
            : -1;
}

void align_clocks(struct job *job) {
    int64_t run_ns = 1;
    for (const struct rank_log *log = job->logs; log < job->logs + job->rank_count; log++)
        run_ns = time_max(run_ns, log->last_ns);
    tree_combine(&job->worker, everyone(&job->worker), &run_ns, sizeof run_ns, combine_maxima);
    struct solver solver = {.clocks = MAP_OF(struct loose_clock), .margin = LIKELY_LATENCY_NS};
    if (job->alignment == ALIGN_DRIFTS)
        solver.margin = scale_ticks(LIKELY_LATENCY_NS, (double)BILLION / (double)run_ns);
    share_edges(job, &solver);
    solve(&solver);
    for (struct rank_log *log = job->logs; log < job->logs + job->rank_count; log++) {
        const struct loose_clock *loose = map_find(&solver.clocks, (uint32_t)log->clock.owner);
        if (loose && is_loose(log, job->alignment))
            correct(log, loose, job->alignment, run_ns);
    }
    map_free(&solver.clocks);
    free(solver.edges.items);
    items_free(&job->peaks);
    job->alignment++;
    skip_needless_steps(job);
}
