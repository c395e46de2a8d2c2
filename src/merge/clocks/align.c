/* Fits clocks to the messages, where these run backwards by the measurements alone.
 *
 * Ranks that ran alone have no measured offset, a job that died has no measured drift, and any
 * clock wanders between two measurements. Each is a step here. The tightest bound for each pair of
 * clocks is shared, and every worker settles the clocks alike. What remains is left to the repair.
 */
#include "clock/bounds.h"
#include "merge/job.h"
#include "merge/load/unify.h"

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

/* Loose clocks are listed first, in a window of their own. */
enum { KEY_WINDOW, KEY_SENDER, KEY_RECEIVER, LOOSE_CLOCKS = -1, OWNER_BITS = 24 };

static bool is_loose(const struct rank_log *log, enum alignment alignment) {
    if (!log->directory || log->clock.owner <= 0 || log->clock.owner >= LIMIT_RANKS)
        return false;
    return alignment == ALIGN_OFFSETS
               ? log->is_adrift
               : alignment == ALIGN_WANDER || log->clock.line.knots.count == 1;
}

static int64_t length_of_run(struct job *job) {
    int64_t run_ns = 1;
    for (const struct rank_log *log = job->logs; log < job->logs + job->rank_count; log++) {
        int64_t finish_ns = log->directory && log->is_finished
                                ? line_at(&log->clock.line, log->finish_tick, &(size_t){0})
                                : 0;
        run_ns =
            time_max(run_ns, time_max(log->last_ns, time_within_limit(finish_ns) ? finish_ns : 0));
    }
    tree_combine(&job->worker, everyone(&job->worker), &run_ns, sizeof run_ns, combine_maxima);
    return run_ns;
}

/* When a clock was measured, and how well. Its drift counts from then. */
struct clock_anchor {
    int64_t at_ns, error_ns;
};

static void share_anchors(struct job *job) {
    enum { OWNER, AT, ERROR };
    struct items shared = items_empty(&job->worker.scratch, UNIFY_WORDS);
    for (const struct rank_log *log = job->logs; log < job->logs + job->rank_count; log++)
        if (log->directory)
            items_put(&shared,
                      (int64_t[UNIFY_WORDS]){[OWNER] = log->clock.owner,
                                             [AT] = log->clock.line.knots.items[0].to,
                                             [ERROR] = log->clock.error_ns},
                      NO_BLOB);
    unify_everywhere(&job->worker, &shared);
    job->clock_anchors = MAP_OF(struct clock_anchor);
    struct item_reader reader = items_drain(&shared);
    for (const struct item *item; (item = items_next(&reader));) {
        struct clock_anchor *anchor = map_insert(&job->clock_anchors, (uint64_t)item->words[OWNER]);
        if (anchor)
            *anchor = (struct clock_anchor){item->words[AT], item->words[ERROR]};
        else
            fail_memory(&job->worker.error);
    }
    items_close(&reader);
}

/* Turns a message's slack into a bound on drift. False if it came too early to give one. */
static bool bound_drift(const struct job *job, const struct clock_fit *sender, int64_t receiver,
                        int64_t sent, int64_t *slack) {
    const struct clock_anchor *anchor = map_find(&job->clock_anchors, (uint64_t)receiver);
    if (!anchor)
        return false;
    int64_t base = wrapping_subtract(sent, time_max(sender->line.knots.items[0].to, anchor->at_ns));
    if (base < SHORTEST_BASE_NS)
        return false;
    int64_t error_ns = wrapping_add(sender->error_ns, anchor->error_ns);
    *slack = scale_ticks(wrapping_add(*slack, error_ns), (double)BILLION / (double)base);
    return true;
}

static void skip_needless_steps(struct job *job) {
    int64_t loose_clocks[ALIGNED] = {0};
    for (const struct rank_log *log = job->logs; log < job->logs + job->rank_count; log++)
        for (int step = 0; step < ALIGNED; step++)
            loose_clocks[step] +=
                is_loose(log, (enum alignment)step) && log->clock.owner == log->rank;
    tree_combine(&job->worker, everyone(&job->worker), loose_clocks, sizeof loose_clocks,
                 combine_sums);
    int64_t clocks = loose_clocks[ALIGN_WANDER] + 1,
            windows = time_min(MOST_WINDOWS, MOST_BOUNDS / clocks / clocks);
    if (windows < FEWEST_WINDOWS)
        loose_clocks[ALIGN_WANDER] = 0;
    while (job->alignment != ALIGNED && !loose_clocks[job->alignment])
        job->alignment++;
    if (job->alignment == ALIGN_DRIFTS)
        share_anchors(job);
    job->window_ns = INT64_MAX;
    if (job->alignment == ALIGN_WANDER && windows >= FEWEST_WINDOWS)
        job->window_ns = time_max(SHORTEST_WINDOW_NS, length_of_run(job) / windows + 1);
}

void choose_alignment(struct job *job) {
    job->alignment = ALIGN_OFFSETS;
    skip_needless_steps(job);
}

void bound_clocks(struct job *job, const int64_t *send, const int64_t *receive) {
    const struct clock_fit *clock = &job_log(job, (int32_t)send[END_SENDER])->clock;
    int64_t sent = send[END_POSTED] + send[END_DELAY];
    int64_t slack = receive[END_POSTED] + receive[END_DELAY] - sent;
    if (clock->owner == receive[RECEIVE_CLOCK] ||
        (job->alignment == ALIGN_DRIFTS &&
         !bound_drift(job, clock, receive[RECEIVE_CLOCK], sent, &slack)))
        return;
    uint64_t window = (uint64_t)time_min(sent / job->window_ns, MOST_WINDOWS);
    uint64_t key = (window << OWNER_BITS | (uint32_t)clock->owner % LIMIT_RANKS) << OWNER_BITS |
                   (uint64_t)receive[RECEIVE_CLOCK] % LIMIT_RANKS;
    size_t known = job->clock_bounds.count;
    int64_t *tightest = map_insert(&job->clock_bounds, key);
    if (!tightest)
        fail_memory(&job->worker.error);
    else if (job->clock_bounds.count > known || slack < *tightest)
        *tightest = slack;
}

static void share_bounds(struct job *job, struct items *shared) {
    size_t position = 0;
    uint64_t key;
    for (const int64_t *slack; (slack = map_next(&job->clock_bounds, &position, &key));) {
        int64_t words[UNIFY_WORDS] = {[KEY_WINDOW] = (int64_t)(key >> 2 * OWNER_BITS),
                                      [KEY_SENDER] = (int64_t)((key >> OWNER_BITS) % LIMIT_RANKS),
                                      [KEY_RECEIVER] = (int64_t)(key % LIMIT_RANKS),
                                      [UNIFY_PRIORITY] = *slack};
        items_put(shared, words, NO_BLOB);
    }
    map_free(&job->clock_bounds);
    for (const struct rank_log *log = job->logs; log < job->logs + job->rank_count; log++)
        if (is_loose(log, job->alignment))
            items_put(shared, (int64_t[UNIFY_WORDS]){LOOSE_CLOCKS, log->clock.owner}, NO_BLOB);
    unify_everywhere(&job->worker, shared);
}

static void correct_drift(struct clock_fit *clock, const struct loose_clock *loose,
                          int64_t run_ns) {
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

static void settle_window(struct job *job, struct clock_bounds *bounds, int64_t window,
                          int64_t run_ns) {
    settle_clocks(bounds);
    bounds->edges.count = 0;
    for (struct rank_log *log = job->logs; log < job->logs + job->rank_count; log++) {
        const struct loose_clock *loose = map_find(&bounds->clocks, (uint32_t)log->clock.owner);
        if (!loose || !is_loose(log, job->alignment) || !time_within_limit(loose->ahead) ||
            (loose->least == INT64_MIN && loose->most == INT64_MAX))
            continue;
        if (job->alignment == ALIGN_OFFSETS)
            move_clock(log, wrapping_subtract(0, loose->ahead));
        else if (job->alignment == ALIGN_DRIFTS)
            correct_drift(&log->clock, loose, run_ns);
        else if (!follow_wander(&log->refinement, window * job->window_ns + job->window_ns / 2,
                                loose->ahead))
            fail_memory(&job->worker.error);
    }
}

void align_clocks(struct job *job) {
    int64_t run_ns = length_of_run(job), window = 0;
    struct clock_bounds bounds = {.clocks = MAP_OF(struct loose_clock),
                                  .margin = LIKELY_LATENCY_NS};
    if (job->alignment == ALIGN_DRIFTS)
        bounds.margin = scale_ticks(LIKELY_LATENCY_NS, (double)BILLION / (double)run_ns);
    struct items shared = items_empty(&job->worker.scratch, UNIFY_WORDS);
    share_bounds(job, &shared);
    struct item_reader reader = items_drain(&shared);
    for (const struct item *item; (item = items_next(&reader));) {
        struct clock_edge edge = {(int32_t)item->words[KEY_SENDER],
                                  (int32_t)item->words[KEY_RECEIVER], item->words[UNIFY_PRIORITY]};
        if (item->words[KEY_WINDOW] != window && bounds.edges.count > 0)
            settle_window(job, &bounds, window, run_ns);
        window = item->words[KEY_WINDOW];
        if (window == LOOSE_CLOCKS ? !map_insert(&bounds.clocks, (uint32_t)edge.sender)
                                   : !ARRAY_PUSH(bounds.edges, edge))
            fail_memory(&job->worker.error);
    }
    items_close(&reader);
    if (bounds.edges.count > 0)
        settle_window(job, &bounds, window, run_ns);
    map_free(&bounds.clocks);
    free(bounds.edges.items);
    router_free(&job->peaks);
    job->alignment++;
    skip_needless_steps(job);
}
