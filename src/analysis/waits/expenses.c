/* Adds up the time in calls that is not waiting, and keeps track of where most of it lies. */
#include "analysis/waits/study.h"

static inline void keep_longer(struct placed_example *longest, const struct strand *strand,
                               const struct piece *seen, int64_t ns) {
    if (ns > longest->example.ns)
        *longest = (struct placed_example){{strand, ns, seen->start_ns, seen->end_ns},
                                           strand->call.name,
                                           stack_innermost(&strand->regions),
                                           strand->call.site};
}

static inline void cast_vote(struct vote *vote, uint64_t choice, const struct strand *strand,
                             const struct piece *seen, int64_t ns) {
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
    keep_longer(&vote->longest, strand, seen, ns);
}

void expense_add(struct expense *expense, const struct strand *strand, const struct piece *seen,
                 int64_t ns) {
    if (!strand->main->is_selected)
        return;
    add_time(&expense->loss.ns, ns);
    add_time(&strand->main->own_ns[expense->column], ns);
    if (UNLIKELY(strand->call.has_failed))
        add_time(&expense->loss.presumed.ns[PRESUMED_RETURN], ns);
    else if (seen->gaps_ns)
        add_time(&expense->loss.presumed.ns[PRESUMED_GAPS], time_min(seen->gaps_ns, ns));
    keep_longer(&expense->longest, strand, seen, ns);
    cast_vote(&expense->region, stack_innermost(&strand->regions), strand, seen, ns);
    cast_vote(&expense->site, strand->call.site, strand, seen, ns);
    cast_vote(&expense->rank, (uint64_t)strand->rank, strand, seen, ns);
}
