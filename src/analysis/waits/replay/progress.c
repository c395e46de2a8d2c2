#include "analysis/waits/replay/progress.h"

enum { SEARCHED_TRANSFERS = 256 };

void progress_track(struct dependency_pool *pool, struct timeline *timeline,
                    struct dependency *dependency, int64_t now_ns, int64_t until_ns) {
    queue_drop_before(pool, &timeline->transfers, now_ns);
    queue_add(pool, &timeline->transfers, until_ns, dependency);
}

static void track_side(struct dependency_pool *pool, struct timeline *driver,
                       struct awaited_progress progress, int64_t now_ns, int64_t until_ns) {
    if (until_ns <= progress.from_ns + LEAST_PRESUMED_NS)
        return;
    struct dependency *dependency = dependency_new(pool, ON_PROGRESS);
    if (!dependency)
        return;
    dependency->progress = progress;
    progress_track(pool, driver, dependency, now_ns, until_ns);
}

void progress_track_message(struct dependency_pool *pool, struct timeline *sender,
                            struct timeline *receiver, const mpelog_record *message,
                            int64_t sent_ns) {
    int64_t now_ns = message->start_ns, until_ns = time_min(sent_ns, message->end_ns);
    int64_t from_ns = time_max(now_ns, message->posted_ns);
    /* A send that returns before its receive is posted needs only the receiver's presence. */
    int64_t ready_ns = message->posted_ns < sent_ns ? from_ns : now_ns;
    track_side(pool, receiver, (struct awaited_progress){sender, ready_ns, sent_ns, LATE_RECEIVER},
               now_ns, until_ns);
    if (pool->trace->roles[message->name].is_buffered_send)
        until_ns = message->end_ns;
    else if (!(message->fields & MPELOG_HAS_COMPLETED))
        return;
    track_side(pool, sender,
               (struct awaited_progress){receiver, from_ns, message->end_ns, LATE_SENDER}, now_ns,
               until_ns);
}

static void return_to_waiter(struct dependency_pool *pool, struct awaited_progress progress,
                             const struct moment *back, int64_t away_since_ns) {
    progress.from_ns = time_max(progress.from_ns, away_since_ns);
    if (back->at_ns - progress.from_ns <= progress.end_ns - back->at_ns ||
        !timeline_waits_until(progress.waiter, progress.end_ns))
        return;
    struct dependency *dependency = dependency_new(pool, ON_PROGRESS);
    if (!dependency)
        return;
    dependency->partner = *back;
    dependency->progress = progress;
    queue_add(pool, &progress.waiter->dependencies, progress.end_ns, dependency);
}

void progress_return(struct dependency_pool *pool, struct timeline *timeline, int64_t now_ns) {
    queue_drop_before(pool, &timeline->transfers, now_ns);
    int64_t away_since_ns = timeline->away_since_ns;
    struct arrival back = {timeline_moment(pool->trace, timeline, now_ns),
                           .away_since_ns = away_since_ns};
    for (size_t at = 0; at < timeline->transfers.count && at < SEARCHED_TRANSFERS; at++) {
        const struct queued_dependency *transfer = &timeline->transfers.items[at];
        const struct dependency *dependency = transfer->dependency;
        if (dependency->kind == ON_PROGRESS)
            return_to_waiter(pool, dependency->progress, &back.moment, away_since_ns);
        else if (now_ns - away_since_ns > transfer->at_ns - now_ns &&
                 !ARRAY_PUSH(dependency->membership.instance->returns, back))
            fail_memory(pool->trace->error);
    }
}

void progress_offer(struct partners *partners, enum pattern pattern, const struct moment *back,
                    int64_t away_since_ns) {
    int64_t away_ns =
        back->at_ns - time_max(away_since_ns, timeline_wait_start(partners->timeline));
    if (away_ns <= 0 || back->link.timeline == partners->timeline)
        return;
    /* Of two that were away for about as long, the later one freed the call. */
    bool is_later = partners->away_ns == 0 || back->at_ns > partners->back.at_ns;
    if (is_later ? away_ns < partners->away_ns / 2 : away_ns / 2 <= partners->away_ns)
        return;
    partners->away_ns = away_ns;
    partners->back = *back;
    partners->back_pattern = pattern;
}

void progress_add_partner(struct partners *partners) {
    int64_t from_ns = timeline_wait_start(partners->timeline), back_ns = partners->back.at_ns;
    for (int phase = 0; phase < FOR_PROGRESS; phase++)
        if (partners_have(partners, phase))
            from_ns = time_max(from_ns, partners->latest[phase].at_ns);
    int64_t sat_ns = back_ns - from_ns, away_ns = time_min(partners->away_ns, sat_ns);
    if (away_ns > time_max(partners->timeline->call.end_ns - back_ns, LEAST_PRESUMED_NS) &&
        away_ns >= sat_ns / 2)
        partners_add(partners, FOR_PROGRESS, partners->back_pattern, &partners->back);
}
