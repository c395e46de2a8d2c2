#include "analysis/waits/replay/collective_partners.h"

#include "analysis/waits/replay/collectives.h"
#include "analysis/waits/replay/progress.h"

enum { SEARCHED_ARRIVALS = 256, SEARCHED_RETURNS = 8 };

/* The clocks say that a member left before another had come, which cannot be. The other is about
 * to come, so its times by the other two clocks are known well enough. */
static void add_missing_member(struct partners *partners, const struct timelines *timelines,
                               struct collective_instance *instance, enum pattern pattern) {
    int64_t end_ns = partners->timeline->call.end_ns;
    size_t position = 0;
    uint64_t rank;
    bool is_known = instance->has_missing_member;
    for (const struct comm_member *member;
         !is_known && instance->comm &&
         (member = map_next(&instance->comm->members, &position, &rank));) {
        if (member->next > instance->number)
            continue;
        struct moment moment = timeline_moment(partners->trace, timelines->mains[rank], end_ns);
        if (!instance->has_missing_member)
            instance->missing_member = moment;
        keep_latest(&instance->missing_member, &moment);
        instance->has_missing_member = true;
    }
    if (!instance->has_missing_member)
        return;
    struct moment moment = instance->missing_member;
    moment.changed_ns += (double)clipped_length(partners->trace, moment.at_ns, end_ns);
    moment.at_ns = end_ns;
    partners_add(partners, FOR_MEMBERS, pattern, &moment);
}

/* How many came up to the end of the call. */
static size_t count_in_time(const struct partners *partners, const arrival_list *arrivals) {
    return LOWER_BOUND(arrivals->count, at,
                       arrivals->items[at].moment.at_ns <= partners->timeline->call.end_ns);
}

/* Those of the other group or, in a scan, those of lower rank. */
static void add_some_members(struct partners *partners, const struct collective_instance *instance,
                             int64_t position, enum pattern pattern) {
    size_t count = count_in_time(partners, &instance->arrivals);
    for (size_t back = 1; back <= count && back <= SEARCHED_ARRIVALS; back++) {
        const struct arrival *arrival = &instance->arrivals.items[count - back];
        if (instance->is_between_groups ? (arrival->position ^ position) & SECOND_GROUP
                                        : arrival->position < position)
            partners_add(partners, FOR_MEMBERS, pattern, &arrival->moment);
    }
}

static void add_all_members(struct partners *partners, const struct timelines *timelines,
                            struct collective_instance *instance, enum pattern pattern) {
    bool is_certain = instance->is_binding && !instance->is_uncertain;
    bool is_full = instance->arrivals.count >= instance->size;
    if (is_certain || (is_full && instance->last.at_ns <= partners->timeline->call.end_ns))
        partners_add(partners, FOR_MEMBERS, pattern, &instance->last);
    if (is_certain && !is_full)
        add_missing_member(partners, timelines, instance, pattern);
}

static void add_root(struct partners *partners, const struct timelines *timelines,
                     const struct collective_instance *instance) {
    bool is_certain = instance->is_binding && !instance->is_uncertain;
    int64_t end_ns = partners->timeline->call.end_ns;
    const struct timeline *main = timelines_main(timelines, instance->root);
    if (instance->root_arrival) {
        const struct moment *root = &instance->arrivals.items[instance->root_arrival - 1].moment;
        if (is_certain || root->at_ns <= end_ns)
            partners_add(partners, FOR_MEMBERS, LATE_BROADCAST, root);
    } else if (is_certain && main) {
        struct moment root = timeline_moment(partners->trace, main, end_ns);
        partners_add(partners, FOR_MEMBERS, LATE_BROADCAST, &root);
    }
}

/* MPI may hold a member for any other, as the root of a large broadcast for its receivers. That
 * shows when a call sat for long, and ended soon after the other came. */
static void add_last_member(struct partners *partners, const struct collective_instance *instance,
                            enum pattern pattern) {
    const struct timeline *timeline = partners->timeline;
    size_t count = count_in_time(partners, &instance->arrivals);
    if (count == 0)
        return;
    const struct moment *last = &instance->arrivals.items[count - 1].moment;
    int64_t from_ns = timeline_wait_start(timeline);
    if (partners_have(partners, FOR_MEMBERS))
        from_ns = time_max(from_ns, partners->latest[FOR_MEMBERS].at_ns);
    if (last->at_ns - from_ns > time_max(timeline->call.end_ns - last->at_ns, LEAST_PRESUMED_NS))
        partners_add(partners, FOR_ANY_MEMBER, pattern, last);
}

static void offer_returns(struct partners *partners, const arrival_list *returns,
                          enum pattern pattern) {
    size_t count = count_in_time(partners, returns);
    for (size_t back = 1; back <= count && back <= SEARCHED_RETURNS; back++) {
        const struct arrival *one = &returns->items[count - back];
        progress_offer(partners, pattern, &one->moment, one->away_since_ns);
    }
}

void add_collective_partners(struct partners *partners, const struct timelines *timelines,
                             const struct dependency *on_members) {
    struct collective_instance *instance = on_members->membership.instance;
    enum shape shape = instance->role->shape;
    bool is_root = instance->root == partners->timeline->rank;
    enum pattern pattern = shape == TO_ROOT && is_root ? EARLY_REDUCE : instance->role->pattern;
    bool needs_all = shape == ALL_TO_ALL || pattern == EARLY_REDUCE;
    if (needs_all && !instance->is_between_groups)
        add_all_members(partners, timelines, instance, pattern);
    else if (needs_all || shape == FROM_LOWER)
        add_some_members(partners, instance, on_members->membership.position, pattern);
    else if (shape == FROM_ROOT && !is_root)
        add_root(partners, timelines, instance);
    add_last_member(partners, instance, pattern);
    offer_returns(partners, &instance->returns, pattern);
}
