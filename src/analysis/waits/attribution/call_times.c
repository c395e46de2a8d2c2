#include "analysis/waits/attribution/call_times.h"

#include <stdlib.h>

/* Only calls get sums by rank, as a log may have very many other names. */
static bool has_own_sums(const struct role *role) {
    return role->kind == CALL && !role->is_poll && !role->is_tracers;
}

bool call_times_open(struct call_times *times, const struct timelines *timelines) {
    const struct trace *trace = timelines->trace;
    size_t ranks = timelines->main_count + 1, rows = 2;
    for (uint32_t name = 0; name < trace->name_count; name++)
        rows += has_own_sums(&trace->roles[name]);
    times->by_name = calloc(trace->name_count + 1, sizeof *times->by_name);
    int64_t *row = times->flush_ns = calloc(rows, ranks * sizeof *row);
    if (!times->by_name || !row)
        return fail_memory(trace->error);
    times->polling.rank_ns = row += ranks;
    for (uint32_t name = 0; name < trace->name_count; name++)
        if (has_own_sums(&trace->roles[name]))
            times->by_name[name].rank_ns = row += ranks;
        else if (trace->roles[name].is_tracers)
            times->by_name[name].rank_ns = times->flush_ns;
    return true;
}

void call_times_free(struct call_times *times) {
    free(times->by_name);
    free(times->flush_ns);
}

static inline void keep_longer(struct placed_example *longest, const struct timeline *timeline,
                               const struct mpi_interval *seen, int64_t ns) {
    if (ns > longest->example.ns)
        *longest = (struct placed_example){{timeline, ns, seen->start_ns, seen->end_ns},
                                           timeline_place(timeline)};
}

static inline void cast_vote(struct vote *vote, uint64_t choice, const struct timeline *timeline,
                             const struct mpi_interval *seen, int64_t ns) {
    if (choice == vote->choice) {
        add_time(&vote->lead_ns, ns);
    } else if (ns > vote->lead_ns) {
        vote->choice = choice;
        vote->lead_ns = ns - vote->lead_ns;
        vote->longest.example.ns = 0;
    } else {
        vote->lead_ns -= ns;
        return;
    }
    keep_longer(&vote->longest, timeline, seen, ns);
}

void call_time_add(struct call_time *time, const struct timeline *timeline,
                   const struct mpi_interval *seen, int64_t ns) {
    if (!timeline->is_selected)
        return;
    add_time(&time->ns, ns);
    add_time(&time->rank_ns[timeline->main->index], ns);
    if (UNLIKELY(timeline->call.has_failed))
        add_time(&time->presumed.ns[PRESUMED_RETURN], ns);
    else if (seen->gaps_ns)
        add_time(&time->presumed.ns[PRESUMED_GAPS], time_min(seen->gaps_ns, ns));
    keep_longer(&time->longest, timeline, seen, ns);
    cast_vote(&time->region, stack_innermost(&timeline->regions), timeline, seen, ns);
    cast_vote(&time->site, timeline->call.site, timeline, seen, ns);
    cast_vote(&time->rank, (uint64_t)timeline->rank, timeline, seen, ns);
}
