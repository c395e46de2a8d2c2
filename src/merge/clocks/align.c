/* Fits clocks to the messages, where these run backwards by the measurements alone.
 *
 * Ranks that ran alone have no measured offset, a job that died has no measured drift, and any
 * clock wanders between two measurements. Each is a step here. The tightest bound for each pair of
 * clocks is shared, and every worker solves for the clocks alike. */
#include "clock/bounds.h"
#include "merge/clocks/correct.h"
#include "merge/load/unify.h"

#include <math.h>
#include <stdlib.h>

enum { LIKELY_LATENCY_NS = 2000, SHORTEST_BASE_NS = 1000000, BILLION = 1000000000 };
enum { MOST_DRIFT_PPB = BILLION / 10 };
/* Wander is followed in windows of time. All workers get the bounds of all windows, so their number
 * is limited, and with too many clocks the step is left out. */
enum {
    MOST_WINDOWS = 1024,
    FEWEST_WINDOWS = 16,
    MOST_BOUNDS = 1 << 20,
    SHORTEST_WINDOW_NS = 1000000
};

/* Adjustable clocks are listed first, in a window of their own. */
enum { KEY_WINDOW, KEY_SENDER, KEY_RECEIVER, ADJUSTABLE_CLOCKS = -1, OWNER_BITS = 24 };

static bool is_adjustable(const struct rank_log *log, enum alignment_step step) {
    if (!log->directory || log->clock.owner <= 0 || log->clock.owner >= LIMIT_RANKS)
        return false;
    return step == ALIGN_OFFSETS ? log->is_placed_by_wall_clock
                                 : step == ALIGN_WANDER || log->clock.line.knots.count == 1;
}

static int64_t length_of_run(struct worker *worker, const struct rank_logs *logs) {
    int64_t run_ns = 1;
    for (const struct rank_log *log = logs->begin; log < logs->end; log++) {
        int64_t finish_ns = log->directory && log->is_finished
                                ? line_at(&log->clock.line, log->finish_tick, &(size_t){0})
                                : 0;
        run_ns =
            time_max(run_ns, time_max(log->last_ns, time_within_limit(finish_ns) ? finish_ns : 0));
    }
    return allreduce_max(worker, run_ns);
}

/* When a clock was measured, and how well. Its drift counts from then. */
struct clock_anchor {
    int64_t at_ns, error_ns;
};

static void share_anchors(struct worker *worker, const struct rank_logs *logs,
                          struct map *anchors) {
    enum { OWNER, AT, ERROR };
    struct items shared = items_empty(&worker->scratch, UNIFY_WORDS);
    for (const struct rank_log *log = logs->begin; log < logs->end; log++)
        if (log->directory)
            items_put(&shared,
                      (int64_t[UNIFY_WORDS]){[OWNER] = log->clock.owner,
                                             [AT] = log->clock.line.knots.items[0].to,
                                             [ERROR] = log->clock.error_ns},
                      NO_BLOB);
    unify_everywhere(worker, &shared);
    struct item_reader reader = items_drain(&shared);
    for (const struct item *item; (item = items_next(&reader));) {
        struct clock_anchor *anchor =
            allocated(map_insert(anchors, (uint64_t)item->words[OWNER]), &worker->error);
        if (anchor)
            *anchor = (struct clock_anchor){item->words[AT], item->words[ERROR]};
    }
    items_close(&reader);
}

/* Turns a message's slack into a bound on drift. False if it came too early to give one. */
static bool bound_drift(const struct map *anchors, const struct clock_fit *sender, int64_t receiver,
                        int64_t sent, int64_t *slack) {
    const struct clock_anchor *anchor = map_find(anchors, (uint64_t)receiver);
    if (!anchor)
        return false;
    int64_t base = wrapping_subtract(sent, time_max(sender->line.knots.items[0].to, anchor->at_ns));
    if (base < SHORTEST_BASE_NS)
        return false;
    int64_t error_ns = wrapping_add(sender->error_ns, anchor->error_ns);
    *slack = scale_ticks(wrapping_add(*slack, error_ns), (double)BILLION / (double)base);
    return true;
}

static void skip_needless_steps(struct alignment *alignment) {
    int64_t adjustable_clocks[ALIGNED] = {0};
    for (const struct rank_log *log = alignment->logs->begin; log < alignment->logs->end; log++)
        for (int step = 0; step < ALIGNED; step++)
            adjustable_clocks[step] +=
                is_adjustable(log, (enum alignment_step)step) && log->clock.owner == log->rank;
    allreduce(alignment->worker, all_workers(alignment->worker), adjustable_clocks,
              sizeof adjustable_clocks, combine_sums);
    int64_t clocks = adjustable_clocks[ALIGN_WANDER] + 1,
            windows = time_min(MOST_WINDOWS, MOST_BOUNDS / clocks / clocks);
    if (windows < FEWEST_WINDOWS)
        adjustable_clocks[ALIGN_WANDER] = 0;
    while (alignment->step != ALIGNED && !adjustable_clocks[alignment->step])
        alignment->step++;
    if (alignment->step == ALIGN_DRIFTS)
        share_anchors(alignment->worker, alignment->logs, &alignment->anchors);
    alignment->window_ns = INT64_MAX;
    if (alignment->step == ALIGN_WANDER && windows >= FEWEST_WINDOWS)
        alignment->window_ns = time_max(
            SHORTEST_WINDOW_NS, length_of_run(alignment->worker, alignment->logs) / windows + 1);
}

struct alignment alignment_start(struct worker *worker, struct rank_logs *logs) {
    struct alignment alignment = {worker, logs, ALIGN_OFFSETS, .bounds = MAP_OF(int64_t),
                                  .anchors = MAP_OF(struct clock_anchor)};
    skip_needless_steps(&alignment);
    return alignment;
}

void alignment_observe(void *context, const int64_t *send, const int64_t *receive) {
    struct alignment *alignment = context;
    if (alignment->step == ALIGNED)
        return;
    const struct clock_fit *clock = &log_of(alignment->logs, (int32_t)send[END_SENDER])->clock;
    int64_t sent = arrow_time(send), slack = arrow_time(receive) - sent;
    if (clock->owner == receive[RECEIVE_CLOCK] ||
        (alignment->step == ALIGN_DRIFTS &&
         !bound_drift(&alignment->anchors, clock, receive[RECEIVE_CLOCK], sent, &slack)))
        return;
    uint64_t window = (uint64_t)time_min(sent / alignment->window_ns, MOST_WINDOWS);
    uint64_t key = (window << OWNER_BITS | (uint32_t)clock->owner % LIMIT_RANKS) << OWNER_BITS |
                   (uint64_t)receive[RECEIVE_CLOCK] % LIMIT_RANKS;
    size_t known = alignment->bounds.count;
    int64_t *tightest = map_insert(&alignment->bounds, key);
    if (!tightest)
        fail_memory(&alignment->worker->error);
    else if (alignment->bounds.count > known || slack < *tightest)
        *tightest = slack;
}

static void share_bounds(struct alignment *alignment, struct items *shared) {
    size_t position = 0;
    uint64_t key;
    for (const int64_t *slack; (slack = map_next(&alignment->bounds, &position, &key));) {
        int64_t words[UNIFY_WORDS] = {[KEY_WINDOW] = (int64_t)(key >> 2 * OWNER_BITS),
                                      [KEY_SENDER] = (int64_t)((key >> OWNER_BITS) % LIMIT_RANKS),
                                      [KEY_RECEIVER] = (int64_t)(key % LIMIT_RANKS),
                                      [UNIFY_PRIORITY] = *slack};
        items_put(shared, words, NO_BLOB);
    }
    map_free(&alignment->bounds);
    for (const struct rank_log *log = alignment->logs->begin; log < alignment->logs->end; log++)
        if (is_adjustable(log, alignment->step))
            items_put(shared, (int64_t[UNIFY_WORDS]){ADJUSTABLE_CLOCKS, log->clock.owner}, NO_BLOB);
    unify_everywhere(alignment->worker, shared);
}

static void correct_drift(struct clock_fit *clock, const struct adjustable_clock *adjustable,
                          int64_t run_ns) {
    if (adjustable->ahead < -MOST_DRIFT_PPB || adjustable->ahead > MOST_DRIFT_PPB)
        return;
    clock->line.outer_slope /= 1 + (double)adjustable->ahead / BILLION;
    clock->line.knots.items[0].slope = clock->line.outer_slope;
    clock->drift_ppb = adjustable->ahead;
    double uncertainty = fabs((double)adjustable->most - (double)adjustable->least);
    clock->error_ns = has_both_bounds(adjustable)
                          ? clock->error_ns + scale_ticks(run_ns, uncertainty / BILLION)
                          : -1;
}

/* The correction runs straight from the middle of one window to the next. A step that would nearly
 * stop or double the clock is no wander, and is left out. */
static bool follow_wander(struct line *refinement, int64_t middle_ns, int64_t ahead_ns) {
    refinement->outer_slope = 1;
    /* It starts from none, as measured, unless no drift could have led from there to here. */
    int64_t first_ns = llabs(ahead_ns) > middle_ns / 100 ? -ahead_ns : 0;
    if (refinement->knots.count == 0 &&
        !ARRAY_PUSH(refinement->knots, (struct knot){0, first_ns, 1}))
        return false;
    struct knot *last = &refinement->knots.items[refinement->knots.count - 1];
    double slope = ((double)middle_ns - (double)ahead_ns - (double)last->to) /
                   (double)(middle_ns - last->from);
    if (!(slope > 0.5 && slope < 1.5))
        return true;
    last->slope = slope;
    return ARRAY_PUSH(refinement->knots, (struct knot){middle_ns, middle_ns - ahead_ns, 1});
}

static void solve_window(struct alignment *alignment, struct clock_bounds *bounds, int64_t window,
                         int64_t run_ns) {
    solve_clock_bounds(bounds);
    bounds->edges.count = 0;
    for (struct rank_log *log = alignment->logs->begin; log < alignment->logs->end; log++) {
        const struct adjustable_clock *adjustable =
            map_find(&bounds->clocks, (uint32_t)log->clock.owner);
        if (!adjustable || !is_adjustable(log, alignment->step) ||
            !time_within_limit(adjustable->ahead) ||
            (adjustable->least == INT64_MIN && adjustable->most == INT64_MAX))
            continue;
        if (alignment->step == ALIGN_OFFSETS)
            move_clock(log, wrapping_subtract(0, adjustable->ahead));
        else if (alignment->step == ALIGN_DRIFTS)
            correct_drift(&log->clock, adjustable, run_ns);
        else if (!follow_wander(&log->refinement,
                                window * alignment->window_ns + alignment->window_ns / 2,
                                adjustable->ahead))
            fail_memory(&alignment->worker->error);
    }
}

void align_clocks(struct alignment *alignment) {
    int64_t run_ns = length_of_run(alignment->worker, alignment->logs), window = 0;
    struct clock_bounds bounds = {.clocks = MAP_OF(struct adjustable_clock),
                                  .margin = LIKELY_LATENCY_NS};
    if (alignment->step == ALIGN_DRIFTS)
        bounds.margin = scale_ticks(LIKELY_LATENCY_NS, (double)BILLION / (double)run_ns);
    struct items shared = items_empty(&alignment->worker->scratch, UNIFY_WORDS);
    share_bounds(alignment, &shared);
    struct item_reader reader = items_drain(&shared);
    for (const struct item *item; (item = items_next(&reader));) {
        struct clock_edge edge = {(int32_t)item->words[KEY_SENDER],
                                  (int32_t)item->words[KEY_RECEIVER], item->words[UNIFY_PRIORITY]};
        if (item->words[KEY_WINDOW] != window && bounds.edges.count > 0)
            solve_window(alignment, &bounds, window, run_ns);
        window = item->words[KEY_WINDOW];
        if (window == ADJUSTABLE_CLOCKS ? !map_insert(&bounds.clocks, (uint32_t)edge.sender)
                                        : !ARRAY_PUSH(bounds.edges, edge))
            fail_memory(&alignment->worker->error);
    }
    items_close(&reader);
    if (bounds.edges.count > 0)
        solve_window(alignment, &bounds, window, run_ns);
    map_free(&bounds.clocks);
    free(bounds.edges.items);
    alignment->step++;
    skip_needless_steps(alignment);
}

void alignment_free(struct alignment *alignment) {
    map_free(&alignment->bounds);
    map_free(&alignment->anchors);
}
