#include "analysis/context/walk.h"

#include "analysis/thread_lifetimes.h"
#include "model/rules.h"
#include "model/sweep.h"

#include <stdlib.h>

/* A merge puts the ranks into at most this many tiles, so few frames are read twice. */
enum { MOST_ROUNDS = 128 };

struct name_use {
    enum state_role role;
    const mpelog_attribute *attribute;
    struct key_bits keys;
    bool is_shared, is_snapshot;
};

struct process {
    bool is_known;
    struct context globals;
    struct active_values shared; /* on all of its threads */
    uint64_t version;
    ARRAY_OF(struct strand *) listed; /* the strands whose time matters */
};

struct walker {
    struct context_walk *walk;
    struct classifier *classifier;
    struct name_use *uses; /* by name */
    struct map strands, processes;
    uint64_t records, states;
    ARRAY_OF(struct active_state *) spare_states;
    thread_lifetimes lifetimes;
    size_t next_lifetime, round_lifetimes_end;
};

static struct name_use use_of(const struct criteria *criteria, const mpelog_name *name) {
    if (is_region_family(name->family))
        return (struct name_use){.role = ROLE_REGION, .keys = keys_of(criteria, NULL)};
    if (name->family != MPELOG_FAMILY_ATTRIBUTE)
        return (struct name_use){.role = ROLE_CALL};
    struct name_use use = {.role = ROLE_ATTRIBUTE,
                           .attribute = attributes_find(&criteria->attributes, name->text),
                           .is_snapshot = strcmp(name->text, SNAPSHOT_NAME) == 0};
    if (!use.attribute)
        return use;
    use.keys = keys_of(criteria, use.attribute);
    use.is_shared = has_process_scope(use.attribute);
    if (use.attribute->properties & ATTRIBUTE_NESTED && !use.is_shared)
        use.role = ROLE_NESTED_ATTRIBUTE;
    return use;
}

static void discard(struct walker *walker, struct active_state *state) {
    free(state->own_value);
    if (!ARRAY_PUSH(walker->spare_states, state))
        free(state);
}

/* Lets go of the states that ended before a time. */
static void release_ended(struct walker *walker, struct strand *strand, int64_t before_ns) {
    const struct context_visitor *visitor = &walker->walk->visitor;
    size_t count = strand->ended.slots.count, kept = 0;
    if (count == 0 || state_list_at(&strand->ended, 0)->end_ns >= before_ns)
        return;
    for (size_t index = 0; index < count; index++) {
        struct active_state *state = strand->ended.slots.items[index];
        if (state->end_ns >= before_ns) {
            strand->ended.slots.items[kept++] = state;
            continue;
        }
        if (visitor->end_state)
            visitor->end_state(visitor->self, strand, state);
        discard(walker, state);
    }
    strand->ended.slots.count = kept;
}

static void move_to(struct walker *walker, struct strand *strand, int64_t now_ns) {
    strand->now_ns = now_ns;
    while (strand->open.count && ends_earliest(&strand->open) <= now_ns) {
        struct active_state *state = ends_pop(&strand->open).state;
        if (state->is_nested)
            state_list_remove(&strand->nested, state);
        if (state->is_single)
            state_list_remove(&strand->singles, state);
        if (!state_list_add(&strand->ended, state)) {
            fail_memory(walker->classifier->error);
            discard(walker, state);
        }
    }
    release_ended(walker, strand, now_ns);
}

static uint32_t group_with_site(struct walker *walker, const struct strand *strand, uint64_t site) {
    return walker->classifier->criteria->uses_sites
               ? group_in(walker->classifier, strand->context, site)
               : strand->group;
}

static void refresh(struct walker *walker, const struct process *process, struct strand *strand) {
    if (strand->now_ns < strand->context_until_ns && strand->shared_version == process->version)
        return;
    strand->context = process->globals;
    strand->shared_version = process->version;
    int64_t shared_until_ns = values_apply(&process->shared, strand->now_ns, &strand->context);
    strand->context_until_ns =
        time_min(shared_until_ns, values_apply(&strand->values, strand->now_ns, &strand->context));
    strand->group = group_in(walker->classifier, strand->context, 0);
    for (size_t index = 0; index < state_list_count(&strand->singles); index++) {
        struct active_state *state = state_list_at(&strand->singles, index);
        state->group = group_with_site(walker, strand, state->site);
    }
}

static bool is_work(const struct context_walk *walk, enum state_role role) {
    return role == ROLE_NESTED_ATTRIBUTE ? walk->nested_is_work : role != ROLE_ATTRIBUTE;
}

/* The rules are those of a tally. */
static struct time_stretch share_out(const struct context_walk *walk, struct strand *strand,
                                     int64_t until_ns) {
    int64_t from_ns = strand->now_ns, length = until_ns - from_ns, left = length;
    struct active_state *owner = state_list_last(&strand->nested);
    for (size_t index = state_list_count(&strand->singles); index-- > 0;) {
        struct active_state *state = state_list_at(&strand->singles, index);
        state->inclusive_ns = length;
        if (!state->is_folded)
            continue;
        bool has_turn = is_work(walk, state->role) && (!owner || owner->number < state->number);
        int64_t rest = time_min(state->end_ns, walk->filter->until_ns) - from_ns;
        state->inclusive_ns =
            inside_between(state->start_ns, state->end_ns, state->inside_ns, from_ns, until_ns);
        state->exclusive_ns =
            has_turn ? time_min(time_share(state->owed_ns, length, rest), left) : 0;
        state->owed_ns -= state->exclusive_ns;
        left -= state->exclusive_ns;
    }
    return (struct time_stretch){length, left, owner,
                                 owner && owner->is_single ? owner->group : strand->group};
}

static bool has_time(const struct strand *strand) {
    return strand->open.count || strand->now_ns < strand->lifetime_end_ns;
}

static void advance(struct walker *walker, const struct process *process, struct strand *strand,
                    int64_t until_ns) {
    const struct context_walk *walk = walker->walk;
    until_ns = time_min(until_ns, walk->filter->until_ns);
    if (strand->now_ns < walk->filter->from_ns)
        move_to(walker, strand, time_min(until_ns, walk->filter->from_ns));
    while (strand->now_ns < until_ns && has_time(strand) && !walker->classifier->error->failed) {
        release_ended(walker, strand, INT64_MAX);
        refresh(walker, process, strand);
        int64_t end_ns =
            strand->open.count ? ends_earliest(&strand->open) : strand->lifetime_end_ns;
        int64_t next_ns = time_min(time_min(until_ns, strand->context_until_ns), end_ns);
        if (strand->last_group != strand->group) {
            strand->last_group = strand->group;
            strand->last_group_ns = strand->now_ns;
        }
        if (walk->visitor.stretch) {
            struct time_stretch stretch = share_out(walk, strand, next_ns);
            if (!stretch.owner && strand->now_ns >= strand->lifetime_end_ns)
                stretch.own_ns = 0;
            walk->visitor.stretch(walk->visitor.self, strand, &stretch);
        }
        move_to(walker, strand, next_ns);
    }
    if (strand->now_ns < until_ns)
        move_to(walker, strand, until_ns);
}

static void advance_all(struct walker *walker, struct process *process, int64_t until_ns) {
    size_t kept = 0;
    for (size_t index = 0; index < process->listed.count; index++) {
        struct strand *strand = process->listed.items[index];
        advance(walker, process, strand, until_ns);
        strand->is_listed = has_time(strand);
        if (strand->is_listed)
            process->listed.items[kept++] = strand;
    }
    process->listed.count = kept;
}

static bool hold(struct walker *walker, struct strand *strand, struct active_state *state) {
    bool is_too_deep = strand->open.count > LIMIT_DEPTH;
    if (is_too_deep)
        fail(walker->classifier->error, "rank %d has more than %d states open at once",
             strand->rank, LIMIT_DEPTH);
    if (is_too_deep ||
        !ends_push(&strand->open, (struct state_end){.ns = state->end_ns, .state = state})) {
        discard(walker, state);
        return false;
    }
    state->is_nested = !state->is_folded && is_work(walker->walk, state->role);
    state->is_single =
        state->is_folded || (state->site && walker->classifier->criteria->uses_sites);
    return (!state->is_nested || state_list_add(&strand->nested, state)) &&
           (!state->is_single || state_list_add(&strand->singles, state));
}

static bool set_value(struct walker *walker, struct active_state *state, const struct name_use *use,
                      const mpelog_record *record) {
    char room[VALUE_ROOM];
    state->value = use->attribute
                       ? state->own_value = strdup(attribute_value(use->attribute, record, room))
                       : mpelog_name_at(walker->walk->log, record->name)->text;
    state->met =
        state->value ? conditions_met(walker->classifier, use->keys.where, state->value) : 0;
    return state->value;
}

static bool put_in_force(struct walker *walker, struct process *process, struct strand *strand,
                         const struct active_state *state) {
    const struct name_use *use = &walker->uses[state->name];
    if (!use->keys.by && !state->met)
        return true;
    strand->context_until_ns = INT64_MIN;
    if (use->is_shared) {
        advance_all(walker, process, state->start_ns);
        process->version++;
        if (!values_add(&process->shared, use->keys.by, state->met, state->value, state->end_ns))
            return false;
    }
    return values_add(&strand->values, use->keys.by, state->met, state->value, state->end_ns);
}

/* NULL if memory runs out. */
static struct active_state *new_state(struct walker *walker, const mpelog_record *record) {
    const struct context_walk *walk = walker->walk;
    const struct name_use *use = &walker->uses[record->name];
    struct active_state *state = walker->spare_states.count
                                     ? walker->spare_states.items[--walker->spare_states.count]
                                     : malloc(sizeof *state);
    if (!state)
        return NULL;
    *state = (struct active_state){.number = ++walker->states,
                                   .start_ns = record->start_ns,
                                   .end_ns = time_max(record->end_ns, record->start_ns),
                                   .name = record->name,
                                   .role = use->role,
                                   .site = record->site};
    if (record->fields & MPELOG_HAS_INSIDE &&
        state->end_ns > time_max(state->start_ns, walk->filter->from_ns)) {
        state->is_folded = true;
        state->inside_ns = record->inside_ns;
        state->owed_ns = inside_between(state->start_ns, state->end_ns, state->inside_ns,
                                        time_max(state->start_ns, walk->filter->from_ns),
                                        time_min(state->end_ns, walk->filter->until_ns));
    }
    bool needs_value = use->keys.by || use->keys.where ||
                       (use->role == ROLE_NESTED_ATTRIBUTE && walk->nested_is_work);
    if (!needs_value || set_value(walker, state, use, record))
        return state;
    discard(walker, state);
    return NULL;
}

static uint32_t group_of(struct walker *walker, const struct process *process,
                         struct strand *strand, const mpelog_record *record,
                         const struct active_state *state) {
    const struct name_use *use = &walker->uses[record->name];
    if (is_unmatched_receive(record))
        return group_in(walker->classifier, process->globals, 0);
    if (record->kind == MPELOG_MESSAGE)
        return group_with_site(walker, strand,
                               strand->call_start_ns == record->start_ns ? strand->call_site : 0);
    bool is_snapshot = record->kind == MPELOG_EVENT && use->is_snapshot;
    if (!is_snapshot && !(state && state->end_ns == state->start_ns))
        return group_with_site(walker, strand, record->site);
    struct context context = strand->context;
    if (is_snapshot)
        context_add_snapshot(walker->classifier, &context, record->text);
    else
        context_add(&context, use->keys.by, state->met, state->value);
    return group_in(walker->classifier, context, record->site);
}

/* Brings a thread up to a time, and sets *process to its own. NULL if memory runs out. */
static struct strand *strand_at(struct walker *walker, int32_t rank, uint32_t thread,
                                int64_t now_ns, struct process **process) {
    *process = map_insert(&walker->processes, (uint64_t)rank);
    struct strand **kept = map_insert(&walker->strands, timeline_key(rank, thread));
    if (kept && !*kept && (*kept = malloc(sizeof **kept)))
        **kept = (struct strand){.rank = rank,
                                 .last_group = NO_GROUP,
                                 .now_ns = now_ns,
                                 .lifetime_end_ns = INT64_MIN,
                                 .context_until_ns = INT64_MIN};
    if (!*process || !kept || !*kept)
        return NULL;
    if (!(*process)->is_known)
        (*process)->globals = context_of_globals(walker->classifier, rank);
    (*process)->is_known = true;
    advance(walker, *process, *kept, now_ns);
    return *kept;
}

static bool list_strand(struct process *process, struct strand *strand) {
    return strand->is_listed || (strand->is_listed = ARRAY_PUSH(process->listed, strand));
}

/* A thread has time in the window whether or not it has a record there. */
static void begin_lifetimes(struct walker *walker, int64_t now_ns) {
    for (; walker->next_lifetime < walker->round_lifetimes_end; walker->next_lifetime++) {
        const struct thread_lifetime *lifetime = &walker->lifetimes.items[walker->next_lifetime];
        if (lifetime->start_ns > now_ns)
            return;
        struct process *process;
        struct strand *strand =
            strand_at(walker, lifetime->rank, lifetime->thread, lifetime->start_ns, &process);
        if (strand && list_strand(process, strand))
            strand->lifetime_end_ns = lifetime->end_ns;
        else
            fail_memory(walker->classifier->error);
    }
}

static bool take_record(struct walker *walker, const mpelog_record *record) {
    begin_lifetimes(walker, record->start_ns);
    struct process *process;
    struct strand *strand =
        strand_at(walker, record->rank, record->thread, record->start_ns, &process);
    struct active_state *state = NULL;
    if (!strand || (record->kind == MPELOG_STATE && !(state = new_state(walker, record))))
        return fail_memory(walker->classifier->error);
    bool is_held = state && state->end_ns > state->start_ns;
    if (is_held && !(hold(walker, strand, state) && put_in_force(walker, process, strand, state) &&
                     list_strand(process, strand)))
        return fail_memory(walker->classifier->error);
    if (state) {
        strand->call_start_ns = record->start_ns;
        strand->call_site = record->site;
    }
    if (filter_meets_time(walker->walk->filter, record_earliest(record), record_latest(record))) {
        refresh(walker, process, strand);
        uint32_t group = group_of(walker, process, strand, record, state);
        if (state)
            state->group = group;
        walker->walk->visitor.record(walker->walk->visitor.self, strand, record, state, group);
    }
    if (state && !is_held)
        discard(walker, state);
    return !walker->classifier->error->failed;
}

static void end_strand(struct walker *walker, struct strand *strand) {
    move_to(walker, strand, INT64_MAX);
    release_ended(walker, strand, INT64_MAX);
    if (walker->walk->visitor.end_strand)
        walker->walk->visitor.end_strand(walker->walk->visitor.self, strand);
    state_list_free(&strand->nested);
    state_list_free(&strand->singles);
    state_list_free(&strand->ended);
    values_free(&strand->values);
    free(strand->open.items);
    free(strand);
}

static void end_round(struct walker *walker) {
    begin_lifetimes(walker, INT64_MAX);
    size_t position = 0;
    for (struct process *process; (process = map_next(&walker->processes, &position, NULL));) {
        advance_all(walker, process, LIMIT_TIME_NS);
        values_free(&process->shared);
        free((void *)process->listed.items);
    }
    position = 0;
    for (struct strand **strand; (strand = map_next(&walker->strands, &position, NULL));)
        if (*strand)
            end_strand(walker, *strand);
    map_free(&walker->processes);
    map_free(&walker->strands);
    if (walker->walk->visitor.end_ranks && !walker->classifier->error->failed)
        walker->walk->visitor.end_ranks(walker->walk->visitor.self);
}

static int compare_starts(const void *left, const void *right) {
    return THREE_WAY(((const struct thread_lifetime *)left)->start_ns,
                     ((const struct thread_lifetime *)right)->start_ns);
}

static void queue_lifetimes(struct walker *walker, int32_t last_rank) {
    size_t first = walker->next_lifetime = walker->round_lifetimes_end;
    while (walker->round_lifetimes_end < walker->lifetimes.count &&
           walker->lifetimes.items[walker->round_lifetimes_end].rank <= last_rank)
        walker->round_lifetimes_end++;
    if (walker->round_lifetimes_end > first)
        qsort(walker->lifetimes.items + first, walker->round_lifetimes_end - first,
              sizeof(struct thread_lifetime), compare_starts);
}

static mpelog_query *open_query(const struct context_walk *walk, int32_t first, int32_t last,
                                int64_t from_ns, int64_t until_ns) {
    mpelog_query *query = mpelog_query_open(walk->log);
    mpelog_query_window(query, from_ns, until_ns);
    mpelog_query_kinds(query, walk->filter->kinds);
    mpelog_query_ranks(query, first, last);
    return query;
}

/* What was in force at the start of a record may have ended before the window that it reaches. */
static int64_t first_time_needed(const struct context_walk *walk, int32_t first, int32_t last) {
    int64_t from_ns = walk->filter->from_ns;
    if (!has_criteria(walk->classifier.criteria))
        return from_ns;
    mpelog_query *query = open_query(walk, first, last, from_ns, from_ns);
    const mpelog_record *earliest = mpelog_query_next(query);
    from_ns = earliest ? time_min(earliest->start_ns, from_ns) : from_ns;
    mpelog_query_close(query);
    return from_ns;
}

static void walk_ranks(struct walker *walker, int32_t first, int32_t last) {
    struct context_walk *walk = walker->walk;
    if (!filter_meets_ranks(walk->filter, first, last))
        return;
    queue_lifetimes(walker, last);
    mpelog_query *query =
        open_query(walk, first, last, first_time_needed(walk, first, last), walk->filter->until_ns);
    for (const mpelog_record *record; (record = mpelog_query_next(query));) {
        walk->is_too_large = (walk->most_records && ++walker->records > walk->most_records) ||
                             (walk->stop && *walk->stop);
        if (walk->is_too_large || (filter_meets_ranks(walk->filter, record->rank, record->rank) &&
                                   !take_record(walker, record)))
            break;
    }
    mpelog_query_close(query);
    if (mpelog_error(walk->log))
        fail(walker->classifier->error, "%s", mpelog_error(walk->log));
    end_round(walker);
}

bool context_walk(struct context_walk *walk) {
    uint32_t names = mpelog_name_count(walk->log);
    struct walker walker = {.walk = walk,
                            .classifier = &walk->classifier,
                            .uses = calloc((size_t)names + 1, sizeof *walker.uses),
                            .strands = MAP_OF(struct strand *),
                            .processes = MAP_OF(struct process)};
    struct error *error = walk->classifier.error;
    if (!walker.uses)
        return fail_memory(error);
    for (uint32_t id = 0; id < names; id++)
        if (mpelog_name_at(walk->log, id))
            walker.uses[id] = use_of(walk->classifier.criteria, mpelog_name_at(walk->log, id));
    classifier_start(&walk->classifier);
    if (walk->visitor.stretch)
        walker.lifetimes = thread_lifetimes_read(walk->log, walk->filter, error);
    walk->thread_ns = thread_lifetimes_ns(&walker.lifetimes);
    int32_t ranks = mpelog_run_of(walk->log)->ranks, step = (ranks + MOST_ROUNDS - 1) / MOST_ROUNDS;
    for (int32_t first = 0; first < ranks && !error->failed && !walk->is_too_large; first += step)
        walk_ranks(&walker, first ? first : MPELOG_OUTSIDE, first + step - 1);
    classifier_free(&walk->classifier);
    free(walker.uses);
    free(walker.lifetimes.items);
    while (walker.spare_states.count)
        free(walker.spare_states.items[--walker.spare_states.count]);
    free((void *)walker.spare_states.items);
    return !error->failed;
}
