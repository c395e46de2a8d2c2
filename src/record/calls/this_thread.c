#include "record/calls/this_thread.h"

#include "base/own_stack.h"
#include "record/notices/say.h"

_Thread_local struct thread *this_thread;

/* The run in which this thread could get no buffer, so that it does not try at each call. */
static _Thread_local uint64_t refused_by_run __attribute__((tls_model("initial-exec")));
static pthread_key_t exit_key;
static bool has_exit_key;

static void leave_at_exit(void *unused) {
    (void)unused;
    thread_leave();
}

static void create_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, leave_at_exit) == 0;
}

static void leave(void *thread) {
    sources_stop_thread(thread);
    this_thread = NULL;
    thread_remove(thread);
}

void thread_leave(void) {
    if (this_thread)
        call_on_own_stack(leave, this_thread);
}

static void join(void *first_tick) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct error error = {0};
    pthread_once(&once, create_exit_key);
    pthread_mutex_lock(&run_lock);
    struct run *run = active_run;
    this_thread = run ? thread_add(run, *(uint64_t *)first_tick, &error) : NULL;
    if (error.failed) {
        refused_by_run = run_number();
        if (run_is_first_to_tell(run))
            say("rank %u does not log a thread: %s", run->spool.identity.rank, error.text);
    }
    pthread_mutex_unlock(&run_lock);
    if (error.failed)
        run_count(CLOG_DROPPED_RECORDS);
    if (this_thread && has_exit_key)
        pthread_setspecific(exit_key, this_thread);
    if (this_thread)
        sources_start_thread(this_thread);
}

struct thread *thread_join(uint64_t first_tick) {
    /* A buffer of an earlier run may be in use further up the stack. */
    struct thread *old = this_thread;
    if (old && (old->writer.buffer.slot->call_start || old->entered_count))
        return NULL;
    thread_leave();
    if (run_number() == 0)
        return NULL;
    if (refused_by_run == run_number()) {
        run_count(CLOG_DROPPED_RECORDS);
        return NULL;
    }
    call_on_own_stack(join, &first_tick);
    return this_thread;
}
