/* The hot path: a wrapper describes one MPI call, and a record of it goes into the thread's buffer.
 *
 * The wrapper asks call_filter.h whether the call is on. It then runs call_begin, call_enter, the
 * call itself, call_stop and call_leave. These are inline, and take no lock and make no system call
 * until the buffer is full. call_enter notes the call in the head of the buffer, so that a job that
 * is killed still shows where it was. this_thread.h finds the buffer, and call.c has the rare
 * cases: calls inside calls, and runs of polls that find nothing, which become one record. */
#pragma once

#include "record/calls/call_filter.h"
#include "record/calls/this_thread.h"
#include "record/source_driver/known_paths.h"
#include "record/source_driver/pace.h"

struct call {
    struct thread *thread;
    const void *frame;
    struct clog_signature signature;
    uint64_t start, end;
    uint64_t serial;  /* of its operation, once it has left */
    bool has_sources; /* the thread's, but where the compiler can know it */
};

enum { UNTIMED_START = 1 };

/* Tells whether a call from `caller`, made inside `outer`, is the MPI library's own. */
extern bool (*is_internal_call)(const void *caller, const struct function *outer);

/* Logs the polls that are held, flushes a full buffer, and logs the start of an enclosing call.
 * False if the new call is not to be logged, because it is MPI's own or nested too deep. */
bool thread_prepare(struct thread *thread, const void *frame, const void *caller);
/* Returns the serial of the call's operation, or where a whole call would have it. */
uint64_t thread_leave_entered(struct thread *thread, const void *frame,
                              const struct clog_signature *signature, uint64_t end);
void thread_add_poll(struct thread *thread, const struct clog_signature *signature, uint64_t start,
                     uint64_t end);

/* Whether a record can be written with no thread_prepare. */
static inline bool thread_is_ready(const struct thread *thread, bool may_hold_polls) {
    const struct clog_slot *slot = thread->writer.buffer.slot;
    return !(slot->call_start | thread->entered_count |
             (may_hold_polls ? 0 : slot->poll_run_count)) &&
           !clog_is_full(&thread->writer);
}

static inline uint64_t site_bits(struct thread *thread, const void *frame, const void *caller) {
    const struct known_path *known = known_paths_find_quickly(thread->known_paths, caller, frame);
    return UNLIKELY(!known) ? sources_at_call(thread, frame, caller) : known->bits;
}

/* The commonest wrappers have one copy of their code for each value of `has_sources`, so that
 * sources cost nothing while they are off. `thread` may be NULL. */
static inline bool call_begin_on(struct thread *thread, bool has_sources, struct call *call,
                                 uint64_t what, bool is_poll, const void *frame,
                                 const void *caller) {
    if (UNLIKELY(!thread) ||
        (UNLIKELY(!thread_is_ready(thread, is_poll)) && !thread_prepare(thread, frame, caller)))
        return false;
    if (has_sources && !(what & CLOG_HIDDEN) && what >= CLOG_OWN_FUNCTIONS)
        what |= site_bits(thread, frame, caller);
    thread->call_frame = call->frame = frame;
    thread->caller = caller;
    call->thread = thread;
    call->serial = 0;
    call->has_sources = has_sources;
    call->signature = (struct clog_signature){.what = what};
    return true;
}

/* False if the call is not to be logged. `frame` is any address in the wrapper's stack frame. */
static inline bool call_begin(struct call *call, unsigned function, enum call_mode mode,
                              bool is_poll, const void *frame, const void *caller) {
    struct thread *thread = mode == MODE_OFF ? NULL : thread_get();
    return call_begin_on(thread, thread && thread->has_sources, call,
                         function | (mode == MODE_HIDDEN ? CLOG_HIDDEN : 0), is_poll, frame,
                         caller);
}

/* Notes the call where it outlives the process, and starts its clock. */
static inline void call_enter_at(struct call *call, uint64_t start) {
    struct clog_slot *slot = call->thread->writer.buffer.slot;
    clog_set_signature(&slot->call, call->signature);
    atomic_signal_fence(memory_order_release);
    slot->call_start = call->start = start;
}

static inline void call_enter(struct call *call) {
    uint64_t now = ticks_now();
    if (call->has_sources && UNLIKELY(now >= call->thread->due_tick))
        now = sources_before_call(call->thread, call->signature.what, now);
    call_enter_at(call, now);
}

static inline void call_stop(struct call *call, bool has_failed) {
    call->end = ticks_now();
    if (UNLIKELY(has_failed))
        call->signature.what |= CLOG_FAILED;
}

/* A hidden poll reads the clock only if it finds something. */
static inline void call_enter_poll(struct call *call) {
    if (call->signature.what & CLOG_HIDDEN)
        call_enter_at(call, UNTIMED_START);
    else
        call_enter(call);
}

static inline void call_stop_poll(struct call *call, bool has_failed) {
    call->end = 0;
    if (!(call->signature.what & CLOG_HIDDEN) || UNLIKELY(has_failed))
        call_stop(call, has_failed);
}

static inline void call_set_bytes(struct call *call, int64_t bytes) {
    call->signature.what |= CLOG_BYTES;
    call->signature.bytes = bytes;
}

/* Writes the call's record. What it did may follow, and then call_finish. */
static inline void call_write(struct call *call) {
    struct clog_writer *writer = &call->thread->writer;
    if (UNLIKELY(!writer->buffer.slot->call_start)) {
        struct clog_signature signature = call->signature;
        call->serial = thread_leave_entered(call->thread, call->frame, &signature, call->end);
        return;
    }
    call->serial = writer->serial;
    clog_put_call(writer, call->signature, call->start, call->end);
}

static inline void call_finish(struct call *call) {
    struct thread *thread = call->thread;
    clog_commit(&thread->writer);
    atomic_signal_fence(memory_order_seq_cst);
    thread->writer.buffer.slot->call_start = 0;
    if (call->has_sources &&
        (UNLIKELY(call->end >= thread->due_tick) ||
         UNLIKELY(thread->watched_calls >> pace_place_of(call->signature.what) & 1)))
        sources_after_call(thread, call->signature.what, call->end);
}

static inline void call_leave(struct call *call) {
    uint64_t what = call->signature.what;
    if (!UNLIKELY((what & (CLOG_HIDDEN | CLOG_NUMBERED)) == CLOG_HIDDEN &&
                  call->thread->writer.buffer.slot->call_start))
        call_write(call);
    call_finish(call);
}

/* A poll that found something comes after those that are held. */
static inline void call_end_polling(struct call *call) {
    if (UNLIKELY(call->start == UNTIMED_START))
        call->start = call->end = ticks_now();
    if (call->thread->writer.buffer.slot->poll_run_count)
        clog_put_polls(&call->thread->writer);
}

/* Leaves a poll that found nothing. */
static inline void call_leave_poll(struct call *call) {
    struct thread *thread = call->thread;
    struct clog_slot *slot = thread->writer.buffer.slot;
    if (UNLIKELY(!slot->call_start || !thread->run->poll_gap_ticks ||
                 (call->signature.what & CLOG_HIDDEN))) {
        call_leave(call);
        return;
    }
    struct clog_signature signature = call->signature;
    thread_add_poll(thread, &signature, call->start, call->end);
    slot->call_start = 0;
}

/* The calling thread, with room for a note; NULL if it does not log. */
static inline struct thread *thread_for_note(const void *frame) {
    struct thread *thread = thread_get();
    if (thread && UNLIKELY(!thread_is_ready(thread, false)))
        thread_prepare(thread, frame, NULL);
    return thread;
}

/* The user's own event, with no text. Any may be a boundary of a state, since the rank that
 * describes the state may be another. */
static inline void log_event(int32_t number, int64_t value, const void *frame) {
    struct thread *thread = thread_get();
    if (UNLIKELY(!thread))
        return;
    if (UNLIKELY(!thread_is_ready(thread, false)))
        thread_prepare(thread, frame, NULL);
    clog_put_event(&thread->writer, ticks_now(), number, value);
    clog_commit(&thread->writer);
    thread_at_boundary(thread);
}

/* The same in every wrapper, whatever the size of its frame, so that frames can be compared. */
#define FRAME __builtin_dwarf_cfa()
#define CALLER __builtin_return_address(0)
