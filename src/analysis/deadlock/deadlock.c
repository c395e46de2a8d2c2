/* Reads from a log what its threads were in at the end, and the evidence of what they wait for. */
#include "analysis/deadlock/parts.h"
#include "analysis/lacks.h"

#include <stdlib.h>

static int compare_halts(const void *first, const void *second) {
    const struct halt *left = first, *right = second;
    return THREE_WAY(timeline_key(left->rank, left->thread),
                     timeline_key(right->rank, right->thread));
}

struct halt *halt_of(const struct standstill *standstill, int32_t rank, uint32_t thread) {
    if (rank < 0 || rank >= standstill->rank_count || standstill->ranks[rank].halt_count == 0)
        return NULL;
    return bsearch(&(struct halt){.rank = rank, .thread = thread},
                   standstill->halts.items + standstill->ranks[rank].first_halt,
                   standstill->ranks[rank].halt_count, sizeof(struct halt), compare_halts);
}

/* Calls of the other families that can block are noted while they run, even if left out. */
static bool leaves_out_blocking_calls(const struct standstill *standstill) {
    static const uint32_t families[] = {MPELOG_FAMILY_ENVIRONMENT, MPELOG_FAMILY_RECEIVE,
                                        MPELOG_FAMILY_TEST, MPELOG_FAMILY_COLLECTIVE,
                                        MPELOG_FAMILY_ONE_SIDED};
    struct lacks lacks;
    bool leaves_out = false;
    if (lacks_read(standstill->log, NULL, &lacks, standstill->error))
        for (size_t index = 0; index < COUNT_OF(families); index++)
            leaves_out |= lacks.touched_families >> families[index] & 1;
    lacks_free(&lacks);
    return leaves_out;
}

static void read_ranks(struct standstill *standstill) {
    bool leaves_out = leaves_out_blocking_calls(standstill);
    mpelog_rows *rows = mpelog_rows_open(standstill->log, MPELOG_TABLE_RANK);
    for (const mpelog_rank *row; (row = mpelog_rows_next(rows));) {
        if (is_rank(standstill, row->rank))
            standstill->ranks[row->rank] = (struct halted_rank){
                .has_log = true,
                .may_hide_calls = row->status != MPELOG_FINISHED &&
                                  ((row->caveats & MPELOG_HAS_GAPS) ||
                                   (leaves_out && row->selection == MPELOG_SOME_CALLS)),
                .status = row->status,
                .caveats = row->caveats,
                .selection = row->selection};
        standstill->is_live |= row->status == MPELOG_RUNNING;
    }
    mpelog_rows_close(rows);
}

static void read_threads(struct standstill *standstill) {
    mpelog_rows *rows = mpelog_rows_open(standstill->log, MPELOG_TABLE_THREAD);
    for (const mpelog_thread *row; (row = mpelog_rows_next(rows));) {
        struct halt halt = {.rank = row->rank,
                            .thread = row->thread,
                            .is_alive = row->is_alive,
                            .call.name = NO_NAME,
                            .region = NO_NAME};
        if (is_rank(standstill, row->rank) && (row->is_alive || row->thread == 0) &&
            !ARRAY_PUSH(standstill->halts, halt))
            fail_memory(standstill->error);
    }
    mpelog_rows_close(rows);
    if (standstill->halts.count > 0)
        qsort(standstill->halts.items, standstill->halts.count, sizeof(struct halt), compare_halts);
    for (size_t index = 0; index < standstill->halts.count; index++) {
        struct halted_rank *rank = &standstill->ranks[standstill->halts.items[index].rank];
        if (rank->halt_count++ == 0)
            rank->first_halt = index;
    }
}

static void read_open_states(struct standstill *standstill) {
    mpelog_query *query = mpelog_query_open(standstill->log);
    mpelog_query_window(query, standstill->end_ns, standstill->end_ns);
    mpelog_query_kinds(query, 1 << MPELOG_STATE);
    for (const mpelog_record *state; (state = mpelog_query_next(query));) {
        struct halt *halt = halt_of(standstill, state->rank, state->thread);
        if (!halt || !halt->is_alive || !(state->flags & MPELOG_OPEN) ||
            standstill->ranks[halt->rank].status == MPELOG_FINISHED)
            continue;
        uint32_t family = mpelog_name_at(standstill->log, state->name)->family;
        if (family == MPELOG_FAMILY_ATTRIBUTE)
            continue;
        halt->is_in_call = !is_region_family(family);
        if (halt->is_in_call)
            halt->call = *state;
        else
            halt->region = state->name;
    }
    mpelog_query_close(query);
}

void add_wish(struct standstill *standstill, struct halt *halt, mpelog_pending request) {
    if (!ARRAY_PUSH(halt->wishes, (struct wish){.request = request, .need = NO_NEED}))
        fail_memory(standstill->error);
}

/* The pass over the records will find its place among the sends or collectives. */
static void add_request(struct standstill *standstill, struct evidence *evidence,
                        mpelog_pending request) {
    if (!ARRAY_PUSH(evidence->requests, request) ||
        !map_insert(&standstill->comms, (uint64_t)request.comm) ||
        (request.kind != MPELOG_PENDING_RECEIVE &&
         !map_insert(&evidence->places, request_key(&request))))
        fail_memory(standstill->error);
}

static void enter_hidden_call(struct halt *halt, const mpelog_pending *row, bool has_envelope) {
    halt->is_in_call = true;
    halt->call = (mpelog_record){.start_ns = row->start_ns,
                                 .name = row->name,
                                 .fields = (row->comm >= 0 ? MPELOG_HAS_COMM : 0) |
                                           (row->peer != MPELOG_PROC_NULL ? MPELOG_HAS_PEER : 0) |
                                           (has_envelope ? MPELOG_HAS_TAG : 0),
                                 .peer = row->peer,
                                 .tag = row->tag,
                                 .comm = row->comm >= 0 ? row->comm : 0,
                                 .bytes = row->bytes};
}

static void read_pending(struct standstill *standstill, struct evidence *evidence) {
    mpelog_rows *rows = mpelog_rows_open(standstill->log, MPELOG_TABLE_PENDING);
    for (const mpelog_pending *row; (row = mpelog_rows_next(rows));) {
        struct halt *waiter =
            row->waiter < 0 ? NULL : halt_of(standstill, row->rank, (uint32_t)row->waiter);
        enum way way = evidence->rules[row->name].way;
        if (row->kind <= MPELOG_PENDING_OPERATION && is_rank(standstill, row->rank))
            add_request(standstill, evidence, *row);
        if (!waiter)
            continue;
        if (row->kind <= MPELOG_PENDING_OPERATION)
            add_wish(standstill, waiter, *row);
        else if (row->kind == MPELOG_PENDING_CALL)
            enter_hidden_call(waiter, row, way == SENDS || way == RECEIVES);
        else
            waiter->is_unfollowed = true;
    }
    mpelog_rows_close(rows);
}

/* A blocking call is its own request. */
static void follow_call(struct standstill *standstill, struct evidence *evidence,
                        struct halt *halt) {
    const mpelog_record *call = &halt->call;
    const struct call_rule *rule = &evidence->rules[call->name];
    bool is_wait = rule->way == WAITS_FOR_ALL || rule->way == WAITS_FOR_ANY;
    halt->any_will_do = rule->way == WAITS_FOR_ANY;
    halt->is_unfollowed |= rule->way == UNFOLLOWED || (is_wait && halt->wishes.count == 0);
    if (rule->way != SENDS && rule->way != RECEIVES && rule->way != MEETS)
        return;
    mpelog_pending request = {.rank = halt->rank,
                              .thread = halt->thread,
                              .name = call->name,
                              .kind = rule->way == SENDS      ? MPELOG_PENDING_SEND
                                      : rule->way == RECEIVES ? MPELOG_PENDING_RECEIVE
                                                              : MPELOG_PENDING_OPERATION,
                              .waiter = (int32_t)halt->thread,
                              .peer =
                                  call->fields & MPELOG_HAS_PEER ? call->peer : MPELOG_PROC_NULL,
                              .tag = call->tag,
                              .comm = comm_of_call(rule, call),
                              .bytes = call->bytes,
                              .start_ns = call->start_ns};
    add_wish(standstill, halt, request);
    add_request(standstill, evidence, request);
}

static uint64_t hash_of_members(const mpelog_comm *comm) {
    return hash_span(
        0, (struct span){(const char *)comm->ranges, comm->range_count * sizeof *comm->ranges});
}

static void read_comms(struct standstill *standstill) {
    mpelog_rows *rows = mpelog_rows_open(standstill->log, MPELOG_TABLE_COMM);
    for (const mpelog_comm *row; (row = mpelog_rows_next(rows));) {
        struct halted_comm *comm = map_find(&standstill->comms, (uint64_t)row->id);
        if (!comm || comm->name)
            continue;
        comm->name = strdup(row->name);
        comm->kind = row->kind;
        comm->first_group_ranges = row->first_group_ranges;
        comm->members_hash = hash_of_members(row);
        for (size_t index = 0; index < row->range_count; index++)
            if (!comm->name || !ARRAY_PUSH(comm->ranges, row->ranges[index]))
                fail_memory(standstill->error);
    }
    mpelog_rows_close(rows);
}

static void read_all_members(struct standstill *standstill, struct evidence *evidence) {
    mpelog_rows *rows = mpelog_rows_open(standstill->log, MPELOG_TABLE_COMM);
    for (const mpelog_comm *row; (row = mpelog_rows_next(rows));) {
        uint64_t *members = map_insert(&evidence->members_hashes, (uint64_t)row->id);
        if (members)
            *members = hash_of_members(row);
        else
            fail_memory(standstill->error);
    }
    mpelog_rows_close(rows);
}

static void read_evidence(struct standstill *standstill, struct evidence *evidence) {
    read_ranks(standstill);
    read_threads(standstill);
    read_open_states(standstill);
    read_pending(standstill, evidence);
    bool makes_object = false;
    for (size_t index = 0; index < standstill->halts.count; index++) {
        struct halt *halt = &standstill->halts.items[index];
        if (halt->is_in_call) {
            follow_call(standstill, evidence, halt);
            makes_object |= evidence->rules[halt->call.name].order == AMONG_OBJECTS;
        }
    }
    if (makes_object)
        read_all_members(standstill, evidence);
    read_history(standstill, evidence);
    for (size_t index = 0; index < standstill->halts.count; index++)
        if (!map_insert(&standstill->comms, (uint64_t)standstill->halts.items[index].call.comm))
            fail_memory(standstill->error);
    read_comms(standstill);
}

static void free_evidence(struct evidence *evidence) {
    map_free(&evidence->places);
    map_free(&evidence->leftovers);
    map_free(&evidence->histories);
    map_free(&evidence->members_hashes);
    free(evidence->requests.items);
    free(evidence->rules);
}

bool standstill_read(struct standstill *standstill, mpelog_file *log, struct error *error) {
    const mpelog_run *run = mpelog_run_of(log);
    *standstill =
        (struct standstill){.log = log,
                            .error = error,
                            .rank_count = run->ranks,
                            .end_ns = run->end_ns,
                            .ranks = calloc((size_t)run->ranks + 1, sizeof(struct halted_rank)),
                            .comms = MAP_OF(struct halted_comm)};
    struct evidence evidence = {.rules = rules_of_calls(log),
                                .places = MAP_OF(uint64_t),
                                .leftovers = MAP_OF(struct leftover),
                                .histories = MAP_OF(struct history),
                                .members_hashes = MAP_OF(uint64_t)};
    if (standstill->ranks && evidence.rules)
        read_evidence(standstill, &evidence);
    else
        fail_memory(error);
    if (mpelog_error(log))
        fail(error, "%s", mpelog_error(log));
    if (!error->failed)
        find_needs(standstill, &evidence);
    if (!error->failed)
        find_cycles(standstill);
    free_evidence(&evidence);
    return !error->failed;
}

void standstill_free(struct standstill *standstill) {
    size_t position = 0;
    for (struct halted_comm *comm; (comm = map_next(&standstill->comms, &position, NULL));) {
        free(comm->name);
        free(comm->ranges.items);
    }
    for (size_t index = 0; index < standstill->halts.count; index++)
        free(standstill->halts.items[index].wishes.items);
    for (size_t index = 0; index < standstill->needs.count; index++)
        free(standstill->needs.items[index].ranks.items);
    map_free(&standstill->comms);
    free(standstill->ranks);
    free(standstill->halts.items);
    free(standstill->needs.items);
    free(standstill->mismatches.items);
    free(standstill->near_misses.items);
}
