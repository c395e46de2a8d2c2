#include "analysis/waits/replay/function_changes.h"

#include "analysis/waits/stretches/passes.h"
#include "model/rules.h"

struct sampled_work {
    double wall_ns, samples, sampled_ns;
    double change_ns; /* to the sampled time */
};

struct changed_thread {
    struct pass pass;
    struct sampled_work since_call; /* in the first pass over the log */
    double scaled_work_ns;          /* the timeline's at its last call, in the replay */
};

struct stack_change {
    bool is_known;
    uint64_t changes;
    double factor;
};

struct first_pass {
    struct function_changes *changes;
    struct trace *trace;
    struct timelines *timelines;
    struct program_code *code;
    uint64_t asked;
    struct map stacks; /* of struct stack_change */
};

static uint64_t key_of(uint64_t thread_key, const struct pass *pass) {
    return hash_word(stretch_key(pass->from, pass->to), thread_key);
}

static const struct stack_change *change_of_stack(struct first_pass *first, uint64_t stack) {
    struct stack_change *change = map_insert(&first->stacks, stack);
    if (!change || change->is_known)
        return change;
    *change = (struct stack_change){.is_known = true, .factor = 1};
    for (uint64_t asked = first->asked; asked; asked &= asked - 1) {
        const struct what_if *one = &first->trace->request->changes[__builtin_ctzll(asked)];
        if (stack_has_function(first->code, stack, one->target)) {
            change->changes |= asked & -asked;
            change->factor *= one->factor;
        }
    }
    return change;
}

static bool take_sample(struct first_pass *first, struct changed_thread *thread,
                        const mpelog_record *sample) {
    const struct stack_change *change = change_of_stack(first, sample->site);
    if (!change)
        return false;
    first->timelines->function_changes |= change->changes;
    const struct pass *pass = &thread->pass;
    if (!pass->has_begun || pass->has_ended || sample->value <= 0 ||
        sample->start_ns != clipped(first->trace, sample->start_ns) ||
        (sample->start_ns < pass->call.end_ns && !pass->call.is_folded) ||
        code_of_stack(first->code, sample->site).owner >= OWNER_MPI)
        return true;
    thread->since_call.samples++;
    thread->since_call.sampled_ns += (double)sample->value;
    thread->since_call.change_ns += (double)sample->value * (change->factor - 1);
    if (change->changes)
        add_time(&first->changes->sampled_ns, sample->value);
    return true;
}

/* The replay learns of the work between folded polls only after the call, so it goes with the
 * stretch that follows. */
static bool take_pass(struct first_pass *first, struct changed_thread *thread, uint64_t key) {
    const struct pass *pass = &thread->pass;
    const struct call *call = &pass->call;
    struct sampled_work *sum = map_insert(&first->changes->stretches, key_of(key, pass));
    if (!sum)
        return false;
    sum->wall_ns += thread->since_call.wall_ns +
                    (double)clipped_length(first->trace, pass->from_ns, call->start_ns);
    sum->samples += thread->since_call.samples;
    sum->sampled_ns += thread->since_call.sampled_ns;
    sum->change_ns += thread->since_call.change_ns;
    int64_t from_ns = clipped(first->trace, call->start_ns),
            until_ns = clipped(first->trace, call->end_ns);
    int64_t mpi_ns = call_mpi_before(call, until_ns) - call_mpi_before(call, from_ns);
    thread->since_call = (struct sampled_work){.wall_ns = (double)(until_ns - from_ns - mpi_ns)};
    return true;
}

static bool take_record(struct first_pass *first, const mpelog_record *record) {
    uint64_t key = timeline_key(record->rank, record->thread);
    struct changed_thread *thread = map_insert(&first->changes->threads, key);
    if (!thread)
        return false;
    if (record->kind != MPELOG_STATE)
        return !is_sample(record) || take_sample(first, thread, record);
    if (first->trace->roles[record->name].kind == REGION_BY_TEXT)
        return trace_region_of(first->trace, record) != NO_REGION;
    return !pass_take(&thread->pass, first->trace, record) || take_pass(first, thread, key);
}

static void read_samples(struct first_pass *first) {
    struct function_changes *changes = first->changes;
    *changes = (struct function_changes){.threads = MAP_OF(struct changed_thread),
                                         .stretches = MAP_OF(struct sampled_work)};
    mpelog_query *query = mpelog_query_open(first->trace->log);
    mpelog_query_kinds(query, 1 << MPELOG_STATE | 1 << MPELOG_EVENT);
    uint64_t count = 0;
    for (const mpelog_record *record; (record = mpelog_query_next(query));)
        if ((!take_record(first, record) && !fail_memory(first->trace->error)) ||
            (++count % RECORDS_BETWEEN_REPORTS == 0 && !trace_goes_on(first->trace, 0)))
            break;
    mpelog_query_close(query);
    map_free(&changes->threads);
    map_free(&first->stacks);
}

bool function_changes_open(struct function_changes *changes, struct trace *trace,
                           struct timelines *timelines, struct program_code *code) {
    struct first_pass first = {changes, trace, timelines, code, 0, MAP_OF(struct stack_change)};
    for (size_t at = 0; trace->has_samples && at < trace->request->change_count; at++)
        first.asked |= UINT64_C(1) << at;
    first.asked &= ~timelines->rank_changes;
    /* A region wins, but some are known only from the records. Then it all starts again. */
    while ((first.asked &= ~trace->regions.used_changes)) {
        read_samples(&first);
        if (!(timelines->function_changes & trace->regions.used_changes)) {
            changes->are_asked = true;
            return trace_goes_on(trace, 0) && timelines_check_changes(timelines);
        }
        function_changes_close(changes);
        timelines->function_changes = 0;
    }
    return true;
}

/* A stretch ran all the time if its samples come to its length, within twice their error. */
static double factor_of(const struct sampled_work *work) {
    if (!work || work->samples == 0)
        return 1;
    bool always_ran = work->sampled_ns * (1 + 2 / sqrt(work->samples)) >= work->wall_ns;
    return 1 + work->change_ns / (always_ran ? work->sampled_ns : work->wall_ns);
}

void function_changes_apply(struct function_changes *changes, const struct trace *trace,
                            struct timeline *timeline, const mpelog_record *call) {
    uint64_t key = timeline_key(timeline->rank, timeline->thread);
    struct changed_thread *thread = map_insert(&changes->threads, key);
    if (!thread) {
        fail_memory(trace->error);
        return;
    }
    if (!pass_take(&thread->pass, trace, call))
        return;
    double factor = factor_of(map_find(&changes->stretches, key_of(key, &thread->pass)));
    timeline->now.changed_ns += (timeline->scaled_work_ns - thread->scaled_work_ns) * (factor - 1);
    thread->scaled_work_ns = timeline->scaled_work_ns;
}

void function_changes_close(struct function_changes *changes) {
    map_free(&changes->threads);
    map_free(&changes->stretches);
    *changes = (struct function_changes){0};
}
