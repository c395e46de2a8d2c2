/* The rare paths of logging a call: calls inside calls, calls left by a jump, and polls. */
#include "record/calls/call.h"

bool (*is_internal_call)(const void *caller, const struct function *outer);

static bool encloses(const void *outer_frame, const void *frame) {
    return (uintptr_t)outer_frame > (uintptr_t)frame;
}

static void enter_call_in_progress(struct thread *thread) {
    struct clog_writer *writer = &thread->writer;
    struct clog_slot *slot = writer->buffer.slot;
    struct entered_call entered = {thread->call_frame, thread->caller, slot->call, writer->serial};
    thread->entered[thread->entered_count++] = entered;
    uint64_t start = slot->call_start == UNTIMED_START ? ticks_now() : slot->call_start;
    clog_put_edge(writer, CLOG_ENTER, entered.signature, start);
    clog_commit(writer);
    atomic_signal_fence(memory_order_seq_cst);
    slot->call_start = 0;
}

static bool is_on_own_stack(struct thread *thread, const void *address) {
    thread_find_stack(thread);
    return (uintptr_t)address - thread->stack_start < thread->stack_size;
}

/* On x86-64 a running call has its return address right below its frame. A coroutine's stack may
 * be gone, so it is not read. */
__attribute__((no_sanitize("address"))) static bool
has_lost_its_frame(struct thread *thread, const struct entered_call *call) {
#if defined(__x86_64__)
    const bool is_checkable = call->caller;
#else
    const bool is_checkable = false;
#endif
    return is_checkable && is_on_own_stack(thread, call->frame) &&
           ((const void *const *)call->frame)[-1] != call->caller;
}

static bool is_innermost_abandoned(struct thread *thread, const void *frame) {
    const struct entered_call *call = &thread->entered[thread->entered_count - 1];
    return encloses(frame, call->frame) || has_lost_its_frame(thread, call);
}

/* An error handler may leave a call by longjmp or an exception. It ends when that is noticed. */
static void end_abandoned_calls(struct thread *thread, const void *frame, uint64_t tick) {
    while (thread->entered_count > 0 && is_innermost_abandoned(thread, frame)) {
        struct clog_signature signature = thread->entered[--thread->entered_count].signature;
        signature.what |= CLOG_FAILED;
        clog_put_edge(&thread->writer, CLOG_LEAVE, signature, tick);
        clog_commit(&thread->writer);
        thread_make_room(thread);
    }
}

static bool is_internal(const struct thread *thread, const void *caller) {
    const struct clog_slot *slot = thread->writer.buffer.slot;
    if (!caller || !is_internal_call || !(slot->call_start || thread->entered_count))
        return false;
    uint64_t outer = slot->call_start ? slot->call.what
                                      : thread->entered[thread->entered_count - 1].signature.what;
    return is_internal_call(caller, &thread->run->functions.items[outer & 0xffff]);
}

bool thread_prepare(struct thread *thread, const void *frame, const void *caller) {
    struct clog_slot *slot = thread->writer.buffer.slot;
    if (is_internal(thread, caller))
        return false;
    clog_put_polls(&thread->writer);
    if (slot->call_start)
        enter_call_in_progress(thread);
    if (thread->entered_count > 0)
        end_abandoned_calls(thread, (const char *)frame + 1, ticks_now());
    thread_make_room(thread);
    if (caller && thread->entered_count == MAX_ENTERED_CALLS) {
        run_count(CLOG_DROPPED_RECORDS);
        return false;
    }
    return true;
}

uint64_t thread_leave_entered(struct thread *thread, const void *frame,
                              const struct clog_signature *signature, uint64_t end) {
    struct clog_writer *writer = &thread->writer;
    clog_put_polls(writer);
    thread_make_room(thread);
    end = end > writer->tick ? end : writer->tick;
    end_abandoned_calls(thread, frame, end);
    uint64_t serial = writer->serial;
    if (thread->entered_count == 0 || thread->entered[thread->entered_count - 1].frame != frame) {
        /* It was taken for abandoned, as when a library switches stacks. */
        clog_put_call(writer, *signature, writer->tick, end);
        return serial;
    }
    uint64_t entered_serial = thread->entered[--thread->entered_count].serial;
    clog_put_edge(writer, CLOG_LEAVE, *signature, end);
    if (!(signature->what & (CLOG_SENDS | CLOG_POSTS)))
        return entered_serial;
    clog_put_operation(writer, CLOG_STARTED, *signature);
    return serial;
}

/* Polls of one function with different arguments keep those that they have in common. */
static void keep_common_arguments(struct clog_signature *kept, const struct clog_signature *other) {
    int32_t peer = clog_peer(kept), tag = clog_tag(kept);
    kept->what &= other->what;
    if (peer != clog_peer(other))
        kept->what &= ~(uint64_t)CLOG_PEER;
    if (tag != clog_tag(other))
        kept->what &= ~(uint64_t)CLOG_TAG;
    if (kept->comm != other->comm)
        kept->what &= ~(uint64_t)CLOG_COMM;
}

static bool is_same_poll(const struct clog_signature *one, const struct clog_signature *other) {
    const uint64_t function_and_site = ~UINT64_C(0xffff0000);
    return !((one->what ^ other->what) & function_and_site);
}

void thread_add_poll(struct thread *thread, const struct clog_signature *signature, uint64_t start,
                     uint64_t end) {
    struct clog_slot *slot = thread->writer.buffer.slot;
    size_t index = 0;
    while (index < slot->poll_run_count &&
           !is_same_poll(&slot->poll_runs[index].signature, signature))
        index++;
    bool is_after_gap = start - thread->last_poll_end > thread->run->poll_gap_ticks;
    thread->last_poll_end = end;
    if (index == CLOG_POLL_RUNS || (is_after_gap && slot->poll_run_count > 0)) {
        clog_put_polls(&thread->writer);
        index = 0;
    }
    struct clog_poll_run *run = &slot->poll_runs[index];
    if (index == slot->poll_run_count) {
        *run = (struct clog_poll_run){*signature, start, end, 1, end - start};
        atomic_signal_fence(memory_order_release);
        slot->poll_run_count++;
        return;
    }
    keep_common_arguments(&run->signature, signature);
    run->end = end;
    run->inside += end - start;
    run->calls++;
}
