/* Lines up collectives: the n-th that each member starts on a communicator is one meeting. Where
 * calls may be missing from the log, times and names keep the count in step. */
#include "analysis/waits/meetings.h"

#include "base/hash.h"
#include "model/rules.h"

#include <stdlib.h>

enum {
    LEAST_VENUES = 1024,
    QUEUED_ARRIVALS = 1 << 16, /* beyond these, the oldest meeting is given up */
    SEARCHED_MEETINGS = 64,
    NO_ROOT = -4
};

struct group {
    size_t first_range, range_count, first_group_ranges;
    bool is_between_groups;
};

struct venues {
    struct map groups; /* by communicator */
    ARRAY_OF(mpelog_range) ranges;
    struct map open; /* of pointers */
    size_t sweep_at;
    struct meeting *spares;
};

bool venues_open(struct study *study) {
    struct venues *venues = study->venues = malloc(sizeof *venues);
    if (!venues)
        return fail_memory(study->error);
    *venues = (struct venues){
        .groups = MAP_OF(struct group), .open = MAP_OF(struct venue *), .sweep_at = LEAST_VENUES};
    mpelog_rows *rows = mpelog_rows_open(study->log, MPELOG_TABLE_COMM);
    for (const mpelog_comm *comm; (comm = mpelog_rows_next(rows));) {
        if (!members_are_ranks(comm, study->ranks))
            continue;
        struct group *group = map_insert(&venues->groups, (uint64_t)comm->id);
        if (!group || !ARRAY_RESERVE(venues->ranges, venues->ranges.count + comm->range_count)) {
            fail_memory(study->error);
            break;
        }
        *group = (struct group){venues->ranges.count, comm->range_count, comm->first_group_ranges,
                                comm->kind == MPELOG_INTERCOMM};
        for (size_t at = 0; at < comm->range_count; at++)
            venues->ranges.items[venues->ranges.count++] = comm->ranges[at];
    }
    mpelog_rows_close(rows);
    return !study->error->failed;
}

void meeting_release(struct study *study, struct meeting *meeting) {
    if (--meeting->holders > 0)
        return;
    meeting->next_spare = study->venues->spares;
    study->venues->spares = meeting;
}

static struct meeting *meeting_at(const struct venue *venue, uint64_t number) {
    return venue->queue.items[venue->head + (number - venue->first)];
}

static void drop_oldest(struct study *study, struct venue *venue) {
    struct meeting *oldest = venue->queue.items[venue->head++];
    venue->first++;
    oldest->venue = NULL;
    meeting_release(study, oldest);
    if (2 * venue->head < venue->queue.count)
        return;
    venue->queue.count -= venue->head;
    memmove(venue->queue.items, venue->queue.items + venue->head,
            venue->queue.count * sizeof(struct meeting *));
    venue->head = 0;
}

static void free_venue(struct study *study, struct venue *venue) {
    while (venue && venue->first < venue->next)
        drop_oldest(study, venue);
    if (venue) {
        free(venue->queue.items);
        map_free(&venue->members);
    }
    free(venue);
}

void venues_close(struct study *study) {
    struct venues *venues = study->venues;
    if (!venues)
        return;
    size_t position = 0;
    for (struct venue **venue; (venue = map_next(&venues->open, &position, NULL));)
        free_venue(study, *venue);
    for (struct meeting *meeting; (meeting = venues->spares);) {
        venues->spares = meeting->next_spare;
        free(meeting->arrivals.items);
        free(meeting->returns.items);
        free(meeting);
    }
    map_free(&venues->open);
    map_free(&venues->groups);
    free(venues->ranges.items);
    free(venues);
}

/* A venue with an empty queue has all members in step, and can be made anew if it is needed. */
static void sweep_venues(struct study *study) {
    struct venues *venues = study->venues;
    struct map kept = MAP_OF(struct venue *);
    size_t position = 0;
    uint64_t key;
    for (struct venue **venue; (venue = map_next(&venues->open, &position, &key));) {
        bool is_busy = *venue && (*venue)->first < (*venue)->next;
        struct venue **place = is_busy ? map_insert(&kept, key) : NULL;
        if (place)
            *place = *venue;
        else
            free_venue(study, *venue);
        if (is_busy && !place)
            fail_memory(study->error);
    }
    map_free(&venues->open);
    venues->open = kept;
    venues->sweep_at = LEAST_VENUES + 2 * kept.count;
}

static void add_members(struct study *study, struct venue *venue, mpelog_range range,
                        int64_t *place) {
    for (int64_t at = 0; at < range.count && at < study->ranks; at++, ++*place) {
        int64_t rank = range.first + at * range.stride;
        if (rank < 0 || rank >= study->ranks || !study->mains[rank]) {
            venue->is_doubtful = true;
            continue;
        }
        struct member *member = map_insert(&venue->members, (uint64_t)rank);
        if (member)
            member->place = *place;
        else
            fail_memory(study->error);
    }
}

static struct venue *new_venue(struct study *study, const mpelog_record *record) {
    bool has_gaps = study->lacks.kinds & LACKS_ANY_CALL;
    struct venue *venue = calloc(1, sizeof *venue);
    if (!venue) {
        fail_memory(study->error);
        return NULL;
    }
    venue->members = MAP_OF(struct member);
    venue->is_doubtful =
        study->doubts.is_imported || has_gaps || lacks_has(&study->lacks, LACK_UNFINISHED_RANKS);
    venue->may_skip = has_gaps || !(record->fields & MPELOG_HAS_COMM);
    int64_t place = 0;
    if (!(record->fields & MPELOG_HAS_COMM)) {
        study->doubts.has_commless = true;
        add_members(study, venue, (mpelog_range){0, 1, study->ranks}, &place);
        return venue;
    }
    const struct group *group = map_find(&study->venues->groups, (uint64_t)record->comm);
    venue->is_between_groups = group && group->is_between_groups;
    for (size_t at = 0; group && at < group->range_count; at++) {
        if (venue->is_between_groups && at == group->first_group_ranges)
            place = SECOND_GROUP;
        add_members(study, venue, study->venues->ranges.items[group->first_range + at], &place);
    }
    return venue;
}

static struct venue *venue_of(struct study *study, const mpelog_record *record) {
    const struct role *role = &study->roles[record->name];
    uint64_t key = record->fields & MPELOG_HAS_COMM ? (uint64_t)record->comm : UINT64_MAX;
    if (role->is_persistent)
        key = hash_word(key, role->operation);
    if (study->venues->open.count >= study->venues->sweep_at)
        sweep_venues(study);
    struct venue **venue = map_insert(&study->venues->open, key);
    if (!venue) {
        fail_memory(study->error);
        return NULL;
    }
    if (!*venue)
        *venue = new_venue(study, record);
    return *venue;
}

static bool holds_everyone(const struct meeting *meeting) {
    return meeting->is_binding && meeting->role->shape == ALL_TO_ALL && !meeting->is_between_groups;
}

/* Once one member has left such a meeting, all have been there, in the log or not. */
static void drop_bygone(struct study *study, struct venue *venue, int64_t now_ns) {
    if (venue->searched < venue->first)
        venue->searched = venue->first;
    for (; venue->searched < venue->next; venue->searched++) {
        const struct meeting *meeting = meeting_at(venue, venue->searched);
        if (!holds_everyone(meeting) || meeting->first_due_ns == INT64_MAX)
            continue;
        if (meeting->first_due_ns >= now_ns - 2 * study->doubts.largest_error_ns)
            return;
        while (venue->first <= venue->searched)
            drop_oldest(study, venue);
    }
}

static struct meeting *new_meeting(struct study *study, struct venue *venue,
                                   const mpelog_record *record) {
    struct meeting *meeting = study->venues->spares;
    if (meeting)
        study->venues->spares = meeting->next_spare;
    else
        meeting = calloc(1, sizeof *meeting);
    if (!meeting)
        return NULL;
    const struct role *role = &study->roles[record->name];
    bool moves_data = role->is_barrier || record->bytes > 0 || !(record->fields & MPELOG_HAS_BYTES);
    *meeting =
        (struct meeting){.role = role,
                         .root = NO_ROOT,
                         .venue = venue,
                         .number = venue->next,
                         .size = venue->members.count,
                         .holders = 1,
                         .is_between_groups = venue->is_between_groups,
                         .is_binding = role->has_equal_parts && moves_data,
                         .is_doubtful = venue->is_doubtful,
                         .first_due_ns = INT64_MAX,
                         .arrivals = {meeting->arrivals.items, 0, meeting->arrivals.capacity},
                         .returns = {meeting->returns.items, 0, meeting->returns.capacity}};
    if (!ARRAY_PUSH(venue->queue, meeting)) {
        meeting_release(study, meeting);
        return NULL;
    }
    venue->next++;
    return meeting;
}

static int32_t root_of(const mpelog_record *record) {
    return record->fields & MPELOG_HAS_PEER && record->peer >= 0 ? record->peer : NO_ROOT;
}

static bool fits_meeting(const struct study *study, const struct meeting *meeting,
                         const mpelog_record *record) {
    const struct role *role = &study->roles[record->name];
    return meeting->role->operation == role->operation &&
           meeting->role->is_nonblocking == role->is_nonblocking &&
           (meeting->root == root_of(record) || meeting->root == NO_ROOT ||
            root_of(record) == NO_ROOT);
}

/* NULL if the meeting has been given up. */
static struct meeting *next_meeting(struct study *study, struct venue *venue, struct member *member,
                                    const mpelog_record *record) {
    if (venue->may_skip) {
        drop_bygone(study, venue, record->start_ns);
        member->next = member->next < venue->first ? venue->first : member->next;
    }
    if (member->next < venue->first) {
        member->next++;
        return NULL;
    }
    for (int tries = 0; member->next < venue->next && tries < SEARCHED_MEETINGS; tries++) {
        struct meeting *meeting = meeting_at(venue, member->next++);
        if (fits_meeting(study, meeting, record))
            return meeting;
        venue->is_doubtful = venue->may_skip = meeting->is_doubtful = true;
        study->doubts.has_mismatches = true;
    }
    struct meeting *meeting = new_meeting(study, venue, record);
    if (!meeting)
        fail_memory(study->error);
    member->next = venue->next;
    return meeting;
}

static struct need *new_membership(struct study *study, struct meeting *meeting, int64_t place) {
    struct need *need = need_new(study, NEEDS_MEMBERS);
    if (need) {
        meeting->holders++;
        need->membership.meeting = meeting;
        need->membership.place = place;
    }
    return need;
}

static void arrive(struct study *study, struct meeting *meeting, struct strand *strand,
                   const mpelog_record *record, int64_t place) {
    struct arrival arrival = {strand_moment(study, strand, record->start_ns), .place = place};
    if (!ARRAY_PUSH(meeting->arrivals, arrival)) {
        fail_memory(study->error);
        return;
    }
    if (meeting->arrivals.count == 1)
        meeting->last = arrival.moment;
    keep_latest(&meeting->last, &arrival.moment);
    if (holds_everyone(meeting) && !meeting->venue->may_skip &&
        meeting->first_due_ns < record->start_ns)
        study->doubts.skew_ns = time_max(
            study->doubts.skew_ns, wrapping_subtract(record->start_ns, meeting->first_due_ns));
    if (root_of(record) != NO_ROOT)
        meeting->root = record->peer;
    if (root_of(record) == strand->rank)
        meeting->root_arrival = meeting->arrivals.count;
    bool is_idle = record->fields & MPELOG_HAS_PEER && record->peer == MPELOG_PROC_NULL;
    bool has_end = meeting->role->is_nonblocking ? record->fields & MPELOG_HAS_COMPLETED
                                                 : !(record->flags & MPELOG_OPEN);
    struct need *need = has_end && !is_idle ? new_membership(study, meeting, place) : NULL;
    if (!need)
        return;
    int64_t due_ns = meeting->role->is_nonblocking ? record->completed_ns : record->end_ns;
    meeting->first_due_ns = time_min(meeting->first_due_ns, due_ns);
    agenda_add(study, &strand->needs, due_ns, need);
    if (meeting->role->is_nonblocking && due_ns > record->start_ns + LEAST_PRESUMED_NS &&
        (need = new_membership(study, meeting, place)))
        progress_add_duty(study, strand, need, record->start_ns, due_ns);
}

void meeting_note_return(struct study *study, struct meeting *meeting, const struct moment *back,
                         int64_t away_since_ns) {
    if (!ARRAY_PUSH(meeting->returns, ((struct arrival){*back, .away_since_ns = away_since_ns})))
        fail_memory(study->error);
}

void meeting_join(struct study *study, struct strand *strand, const mpelog_record *record) {
    const struct role *role = &study->roles[record->name];
    /* MPE1 logs no communicators. In any other log, such a call was given none that is valid. */
    if (!(record->fields & MPELOG_HAS_COMM) && (!study->doubts.is_imported || role->is_io))
        return;
    struct venue *venue = venue_of(study, record);
    struct member *member = venue ? map_find(&venue->members, (uint64_t)strand->rank) : NULL;
    if (!member || venue->members.count < 2)
        return;
    size_t most_queued = SEARCHED_MEETINGS + QUEUED_ARRIVALS / venue->members.count;
    study->doubts.has_neighborhoods |= role->shape == FROM_NEIGHBORS;
    study->doubts.has_rootless |=
        (role->shape == FROM_ROOT || role->shape == TO_ROOT) && !(record->fields & MPELOG_HAS_PEER);
    struct meeting *meeting = next_meeting(study, venue, member, record);
    if (meeting)
        arrive(study, meeting, strand, record, member->place);
    while (venue->first < venue->next &&
           (meeting_at(venue, venue->first)->arrivals.count >= venue->members.count ||
            venue->next - venue->first > most_queued))
        drop_oldest(study, venue);
}
