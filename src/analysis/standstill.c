/* Reads from a log what its threads were in at the end, and the evidence of what they wait for. */
#include "analysis/standstill_parts.h"
#include "base/hash.h"
#include "model/record.h"

#include <fnmatch.h>
#include <stdlib.h>

enum { KEPT_STARTS = 256, LAST_POLL_NS = 100000000 };

uint64_t channel_key(struct envelope envelope) {
    return hash_word(hash_word(timeline_key(envelope.sender, (uint32_t)envelope.receiver),
                               (uint64_t)envelope.comm),
                     (uint32_t)envelope.tag);
}

uint64_t history_key(int64_t comm, int32_t rank) {
    return hash_word((uint64_t)comm, (uint32_t)rank);
}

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

static bool is_rank(const struct standstill *standstill, int32_t rank) {
    return rank >= 0 && rank < standstill->rank_count;
}

static void read_ranks(struct standstill *standstill) {
    mpelog_rows *rows = mpelog_rows_open(standstill->log, MPELOG_TABLE_RANK);
    for (const mpelog_rank *row; (row = mpelog_rows_next(rows));) {
        if (is_rank(standstill, row->rank))
            standstill->ranks[row->rank] = (struct halted_rank){
                .has_log = true, .status = row->status, .caveats = row->caveats};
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

/* Calls that every member of a communicator, window or file makes in the same order. */
static bool is_collective(const mpelog_name *name) {
    static const char *const patterns[] = {
        "MPI_Finalize",        "MPI_Comm_dup*",      "MPI_Comm_idup*",    "MPI_Comm_split*",
        "MPI_Comm_create",     "MPI_Cart_create",    "MPI_Cart_sub",      "MPI_*raph_create*",
        "MPI_Intercomm_merge", "MPI_Win_fence",      "MPI_Win_free",      "MPI_File_*_all",
        "MPI_File_*_all_c",    "MPI_File_*_ordered", "MPI_File_set_view", "MPI_File_close"};
    if (name->family == MPELOG_FAMILY_COLLECTIVE)
        return true;
    for (size_t index = 0; !is_users_family(name->family) && index < COUNT_OF(patterns); index++)
        if (fnmatch(patterns[index], name->text, 0) == 0)
            return true;
    return false;
}

static void add_wish(struct standstill *standstill, struct halt *halt, mpelog_pending request) {
    if (!ARRAY_PUSH(halt->wishes, (struct wish){.request = request, .need = NO_NEED}) ||
        (request.comm >= 0 && !map_insert(&standstill->comms, (uint64_t)request.comm)))
        fail_memory(standstill->error);
}

static int compare_wishes(const void *first, const void *second) {
    const mpelog_pending *left = &((const struct wish *)first)->request;
    const mpelog_pending *right = &((const struct wish *)second)->request;
    return left->start_ns != right->start_ns ? THREE_WAY(left->start_ns, right->start_ns)
                                             : THREE_WAY(left->kind, right->kind);
}

static void add_receive(struct standstill *standstill, struct evidence *evidence,
                        mpelog_pending request) {
    if (!ARRAY_PUSH(evidence->receives, request))
        fail_memory(standstill->error);
}

static void read_pending(struct standstill *standstill, struct evidence *evidence) {
    mpelog_rows *rows = mpelog_rows_open(standstill->log, MPELOG_TABLE_PENDING);
    for (const mpelog_pending *row; (row = mpelog_rows_next(rows));) {
        struct halt *waiter =
            row->waiter < 0 ? NULL : halt_of(standstill, row->rank, (uint32_t)row->waiter);
        if (waiter)
            add_wish(standstill, waiter, *row);
        if (row->kind == MPELOG_PENDING_RECEIVE && is_rank(standstill, row->rank))
            add_receive(standstill, evidence, *row);
    }
    mpelog_rows_close(rows);
    for (size_t index = 0; index < standstill->halts.count; index++) {
        struct halt *halt = &standstill->halts.items[index];
        if (halt->wishes.count > 1)
            qsort(halt->wishes.items, halt->wishes.count, sizeof(struct wish), compare_wishes);
    }
}

static bool is_one_of(const char *name, const char *const *patterns) {
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

/* A blocking call is its own request. */
static void add_own_wish(struct standstill *standstill, struct evidence *evidence,
                         struct halt *halt) {
    static const char *const sends[] = {"MPI_Send",    "MPI_Send_c",    "MPI_Ssend",
                                        "MPI_Ssend_c", "MPI_Sendrecv*", NULL};
    static const char *const receives[] = {"MPI_Recv", "MPI_Recv_c", "MPI_Probe", "MPI_Mprobe",
                                           NULL};
    static const char *const nonblocking[] = {"MPI_I[a-gr-s]*", "MPI_Ineighbor*", "*_init*",
                                              "MPI_Comm_idup*", "MPI_File_i*",    NULL};
    const mpelog_record *call = &halt->call;
    const mpelog_name *name = mpelog_name_at(standstill->log, call->name);
    mpelog_pending request = {
        .rank = halt->rank,
        .thread = halt->thread,
        .name = call->name,
        .kind = MPELOG_PENDING_OPERATION,
        .waiter = (int32_t)halt->thread,
        .peer = call->fields & MPELOG_HAS_PEER ? call->peer : MPELOG_PROC_NULL,
        .tag = call->tag,
        .comm = call->fields & MPELOG_HAS_COMM || strcmp(name->text, "MPI_Finalize") == 0
                    ? call->comm
                    : -1,
        .bytes = call->bytes,
        .start_ns = call->start_ns};
    halt->any_will_do =
        is_one_of(name->text, (const char *const[]){"MPI_Waitany", "MPI_Waitsome", NULL});
    if (is_one_of(name->text, sends))
        request.kind = MPELOG_PENDING_SEND;
    else if (is_one_of(name->text, receives))
        request.kind = MPELOG_PENDING_RECEIVE;
    else if (!is_collective(name) || is_one_of(name->text, nonblocking))
        return;
    add_wish(standstill, halt, request);
    if (request.kind == MPELOG_PENDING_RECEIVE)
        add_receive(standstill, evidence, request);
}

static void read_open_states(struct standstill *standstill, struct evidence *evidence) {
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
    for (size_t index = 0; index < standstill->halts.count; index++)
        if (standstill->halts.items[index].is_in_call)
            add_own_wish(standstill, evidence, &standstill->halts.items[index]);
}

static void note_leftover(struct standstill *standstill, struct evidence *evidence,
                          const mpelog_record *message) {
    struct envelope envelope = {message->rank, message->peer, message->tag,
                                message->fields & MPELOG_HAS_COMM ? message->comm : -1};
    struct leftover *leftover = map_insert(&evidence->leftovers, channel_key(envelope));
    if (leftover && leftover->starts.count == (size_t)2 * KEPT_STARTS) {
        memcpy(leftover->starts.items, leftover->starts.items + KEPT_STARTS,
               KEPT_STARTS * sizeof(int64_t));
        leftover->starts.count = KEPT_STARTS;
    }
    if (!leftover || !ARRAY_PUSH(leftover->starts, message->start_ns)) {
        fail_memory(standstill->error);
        return;
    }
    leftover->envelope = envelope;
    leftover->count++;
}

static void note_collective(struct standstill *standstill, struct evidence *evidence,
                            const mpelog_record *state) {
    struct history *history =
        map_insert(&evidence->histories, history_key(state->comm, state->rank));
    if (!history) {
        fail_memory(standstill->error);
        return;
    }
    history->count++;
    history->recent[history->count % RECENT_COLLECTIVES].name = state->name;
    history->recent[history->count % RECENT_COLLECTIVES].root =
        state->fields & MPELOG_HAS_PEER ? state->peer : -1;
    const struct halted_rank *rank = &standstill->ranks[state->rank];
    for (struct halt *halt = standstill->halts.items + rank->first_halt;
         halt < standstill->halts.items + rank->first_halt + rank->halt_count; halt++)
        for (struct wish *wish = halt->wishes.items; wish < halt->wishes.items + halt->wishes.count;
             wish++)
            if (wish->request.start_ns == state->start_ns && wish->request.thread == state->thread)
                wish->ordinal = history->count;
}

static void note_state(struct standstill *standstill, const mpelog_record *state) {
    struct halt *halt = halt_of(standstill, state->rank, state->thread);
    uint32_t family = mpelog_name_at(standstill->log, state->name)->family;
    if (!halt || halt->is_in_call || is_users_family(family) || family == MPELOG_FAMILY_TRACER)
        return;
    halt->call = *state;
    /* Polling that has stopped is no longer what the thread does. */
    halt->is_polling = halt->is_alive && state->calls > 1 &&
                       (!standstill->is_live || standstill->end_ns - state->end_ns < LAST_POLL_NS);
}

static void read_history(struct standstill *standstill, struct evidence *evidence) {
    uint32_t name_count = mpelog_name_count(standstill->log);
    bool *collectives = calloc(name_count + 1, sizeof *collectives);
    if (!collectives) {
        fail_memory(standstill->error);
        return;
    }
    for (uint32_t name = 0; name < name_count; name++)
        collectives[name] = is_collective(mpelog_name_at(standstill->log, name));
    mpelog_query *query = mpelog_query_open(standstill->log);
    for (const mpelog_record *record; (record = mpelog_query_next(query));) {
        bool is_untaken = (record->flags & MPELOG_OPEN) || ((record->flags & MPELOG_UNMATCHED) &&
                                                            !(record->fields & MPELOG_HAS_POSTED));
        if (record->kind == MPELOG_MESSAGE && is_untaken)
            note_leftover(standstill, evidence, record);
        if (record->kind != MPELOG_STATE || !is_rank(standstill, record->rank))
            continue;
        note_state(standstill, record);
        if (collectives[record->name] && !(record->flags & MPELOG_FAILED) &&
            map_find(&standstill->comms, (uint64_t)record->comm))
            note_collective(standstill, evidence, record);
    }
    mpelog_query_close(query);
    free(collectives);
}

static void read_comms(struct standstill *standstill) {
    for (size_t index = 0; index < standstill->halts.count; index++)
        if (!map_insert(&standstill->comms, (uint64_t)standstill->halts.items[index].call.comm))
            fail_memory(standstill->error);
    mpelog_rows *rows = mpelog_rows_open(standstill->log, MPELOG_TABLE_COMM);
    for (const mpelog_comm *row; (row = mpelog_rows_next(rows));) {
        struct halted_comm *comm = map_find(&standstill->comms, (uint64_t)row->id);
        if (!comm || comm->name)
            continue;
        comm->name = strdup(row->name);
        comm->first_group_ranges = row->first_group_ranges;
        for (size_t index = 0; index < row->range_count; index++)
            if (!comm->name || !ARRAY_PUSH(comm->ranges, row->ranges[index]))
                fail_memory(standstill->error);
    }
    mpelog_rows_close(rows);
}

static void free_evidence(struct evidence *evidence) {
    size_t position = 0;
    for (struct leftover *leftover; (leftover = map_next(&evidence->leftovers, &position, NULL));)
        free(leftover->starts.items);
    map_free(&evidence->leftovers);
    map_free(&evidence->histories);
    free(evidence->receives.items);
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
    if (!standstill->ranks)
        return fail_memory(error);
    struct evidence evidence = {.leftovers = MAP_OF(struct leftover),
                                .histories = MAP_OF(struct history)};
    read_ranks(standstill);
    read_threads(standstill);
    read_pending(standstill, &evidence);
    read_open_states(standstill, &evidence);
    read_history(standstill, &evidence);
    read_comms(standstill);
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
