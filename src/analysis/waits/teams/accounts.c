#include "analysis/waits/teams/accounts.h"

#include "base/hash.h"

struct team_accounts *accounts_open(const struct stretches *stretches) {
    struct team_accounts *accounts = malloc(sizeof *accounts);
    struct rank_accounts *ranks = calloc(stretches->timelines->main_count + 1, sizeof *ranks);
    if (!accounts || !ranks) {
        free(accounts);
        free(ranks);
        return NULL;
    }
    *accounts = (struct team_accounts){.stretches = stretches,
                                       .ranks = ranks,
                                       .stacks = MAP_OF(struct openmp_stack),
                                       .callers = MAP_OF(uint64_t)};
    return accounts;
}

struct openmp_stack accounts_stack(struct team_accounts *accounts, uint64_t stack) {
    struct openmp_stack *known = map_find(&accounts->stacks, stack);
    if (known)
        return *known;
    struct program_code *code = accounts->stretches->code;
    struct openmp_stack found = openmp_stack_of(code, accounts->stretches->symbols, stack);
    if ((known = map_insert(&accounts->stacks, stack)))
        *known = found;
    struct code call = found.caller ? code_of_stack(code, found.caller) : (struct code){0};
    uint64_t *caller = call.function ? map_insert(&accounts->callers, (uintptr_t)call.site) : NULL;
    if (caller)
        *caller = found.caller;
    return found;
}

/* These three give NULL or false if memory runs out. */

static struct member *member_of(struct team_accounts *accounts, const struct timeline *timeline) {
    const struct member fresh = {.sampled_since_ns = INT64_MAX, .region_end_ns = INT64_MIN};
    while (accounts->members.count <= timeline->index)
        if (!ARRAY_PUSH(accounts->members, fresh))
            return NULL;
    return &accounts->members.items[timeline->index];
}

static bool seat(struct rank_accounts *rank, struct member *member,
                 const struct timeline *timeline) {
    if (member->is_seated || timeline == timeline->main)
        return true;
    member->seat = (uint32_t)rank->workers.count + 1;
    return member->is_seated = ARRAY_PUSH(rank->workers, timeline->index);
}

static struct region_account *region_of(struct account *account, uint64_t key, uint64_t site,
                                        uint32_t seat) {
    account->numbers.value_size = sizeof(uint32_t);
    uint32_t *number = map_insert(&account->numbers, key);
    if (number && !*number && ARRAY_PUSH(account->regions, (struct region_account){.site = site}))
        *number = (uint32_t)account->regions.count;
    struct region_account *region = number && *number ? &account->regions.items[*number - 1] : NULL;
    while (region && region->useful_ns.count <= seat)
        if (!ARRAY_PUSH(region->useful_ns, 0))
            return NULL;
    return region;
}

/* Clang numbers the bodies anew in each file. */
static uint64_t key_of_body(struct symbols *symbols, uint64_t body) {
    const struct source_place *place = symbols_place(symbols, body);
    const struct source_frame *frame = &place->frames[place->frame_count - 1];
    uint64_t key = hash_word((uintptr_t)place->site.module, (uintptr_t)frame->function);
    return *frame->function == '.' ? hash_word(key, (uintptr_t)frame->file) : key;
}

/* At the barrier that ends a region, a stack no longer has its body. */
static void add_spin_at_end(struct account *account, uint64_t caller, double ns) {
    for (size_t at = 0; caller && at < account->regions.count; at++)
        if (account->regions.items[at].caller == caller)
            account->regions.items[at].spin_ns += ns;
}

static bool add_to_region(struct team_accounts *accounts, struct rank_accounts *rank, uint32_t seat,
                          struct openmp_stack stack, double ns) {
    if (!stack.body) {
        add_spin_at_end(&rank->sampled, stack.caller, ns);
        return true;
    }
    struct region_account *region = region_of(
        &rank->sampled, key_of_body(accounts->stretches->symbols, stack.body), stack.body, seat);
    if (!region)
        return false;
    region->caller = stack.caller ? stack.caller : region->caller;
    if (stack.activity == OPENMP_WORKS) {
        region->useful_ns.items[seat] += ns;
        rank->samples++;
        rank->sampled_ns += ns;
    } else if (stack.activity == OPENMP_SPINS) {
        region->spin_ns += ns;
    } else {
        region->mpi_ns += ns;
        rank->sampled.main_mpi_ns += seat == MAIN_SEAT ? ns : 0;
    }
    return true;
}

static bool take_sample(struct team_accounts *accounts, const struct timeline *timeline,
                        const mpelog_record *sample) {
    struct rank_accounts *rank = &accounts->ranks[timeline->main->index];
    struct member *member = member_of(accounts, timeline);
    if (!member)
        return false;
    int64_t at_ns = sample->start_ns, value_ns = time_min(sample->value, LIMIT_TIME_NS);
    member->sampled_since_ns = time_min(member->sampled_since_ns, at_ns - value_ns);
    if (at_ns != clipped(accounts->stretches->trace, at_ns))
        return true;
    double ns = (double)value_ns;
    struct openmp_stack stack = accounts_stack(accounts, sample->site);
    bool is_main = timeline == timeline->main;
    member->sampled_ns += ns;
    if (!stack.is_in_runtime) {
        rank->serial_ns += is_main && stack.activity == OPENMP_WORKS ? ns : 0;
        return true;
    }
    if (!is_main && stack.caller) {
        rank->sampled.foreign_ns += ns;
        return true;
    }
    rank->parallel_ns += is_main ? ns : 0;
    rank->unlogged_ns += is_main && stack.body && at_ns > member->region_end_ns ? ns : 0;
    return seat(rank, member, timeline) && add_to_region(accounts, rank, member->seat, stack, ns);
}

void accounts_take_sample(struct team_accounts *accounts, const struct timeline *timeline,
                          const mpelog_record *sample) {
    if (timeline->main->state == TIMELINE_RUNNING && sample->value > 0 &&
        !take_sample(accounts, timeline, sample))
        fail_memory(accounts->stretches->trace->error);
}

/* The state's value is the thread's number in its team. */
static bool enter_region(struct team_accounts *accounts, const struct timeline *timeline,
                         const mpelog_record *state) {
    struct rank_accounts *rank = &accounts->ranks[timeline->main->index];
    struct member *member = member_of(accounts, timeline);
    double ns = (double)clipped_length(accounts->stretches->trace, state->start_ns, state->end_ns);
    bool is_main = timeline == timeline->main;
    if (!member || ns <= 0 || state->start_ns < member->region_end_ns)
        return member;
    if (!is_main && state->value <= 0) {
        rank->logged.foreign_ns += ns;
        return true;
    }
    struct region_account *region =
        seat(rank, member, timeline)
            ? region_of(&rank->logged, state->site, state->site, member->seat)
            : NULL;
    if (!region)
        return false;
    region->useful_ns.items[member->seat] += ns;
    region->length_ns += is_main ? ns : 0;
    member->region = (uint32_t)(region - rank->logged.regions.items);
    member->region_end_ns = state->end_ns;
    member->idle_until_ns = state->start_ns;
    int64_t threads = time_min(time_max(state->value, 0), LIMIT_THREADS) + 1;
    rank->logged_threads = (uint32_t)time_max(rank->logged_threads, threads);
    return true;
}

/* For a barrier or a call. */
static void leave_out(struct team_accounts *accounts, const struct timeline *timeline,
                      const mpelog_record *state, const struct role *role) {
    struct member *member = &accounts->members.items[timeline->index];
    struct account *account = &accounts->ranks[timeline->main->index].logged;
    struct region_account *region = &account->regions.items[member->region];
    const struct trace *trace = accounts->stretches->trace;
    struct call call = {0};
    call_take(&call, state, role);
    int64_t from_ns = time_max(call.start_ns, member->idle_until_ns);
    member->idle_until_ns = time_max(time_min(call.end_ns, member->region_end_ns), from_ns);
    double ns = (double)(call_mpi_before(&call, clipped(trace, member->idle_until_ns)) -
                         call_mpi_before(&call, clipped(trace, from_ns)));
    region->useful_ns.items[member->seat] -= ns;
    if (role->kind == CALL) {
        region->mpi_ns += ns;
        account->main_mpi_ns += member->seat == MAIN_SEAT ? ns : 0;
    }
}

void accounts_take_state(struct team_accounts *accounts, const struct timeline *timeline,
                         const mpelog_record *state) {
    const struct trace *trace = accounts->stretches->trace;
    const struct role *role = &trace->roles[state->name];
    if (timeline->main->state != TIMELINE_RUNNING)
        return;
    if (role->is_parallel_region) {
        accounts->has_states = true;
        if (!enter_region(accounts, timeline, state))
            fail_memory(trace->error);
    } else if (timeline->index < accounts->members.count &&
               state->start_ns < accounts->members.items[timeline->index].region_end_ns) {
        leave_out(accounts, timeline, state, role);
    }
}

static void account_free(struct account *account) {
    for (size_t at = 0; at < account->regions.count; at++)
        ARRAY_FREE(account->regions.items[at].useful_ns);
    ARRAY_FREE(account->regions);
    map_free(&account->numbers);
}

void accounts_free(struct team_accounts *accounts) {
    for (size_t at = 0; at < accounts->stretches->timelines->main_count; at++) {
        account_free(&accounts->ranks[at].sampled);
        account_free(&accounts->ranks[at].logged);
        ARRAY_FREE(accounts->ranks[at].workers);
    }
    free(accounts->ranks);
    ARRAY_FREE(accounts->members);
    map_free(&accounts->stacks);
    map_free(&accounts->callers);
    free(accounts);
}
