/* The calling thread. It joins the run at its first record, and leaves when it ends. */
#pragma once

#include "record/source_driver/source_driver.h"

extern _Thread_local struct thread *this_thread
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* Joins the active run. NULL if there is none, or if the thread cannot have a buffer. */
struct thread *thread_join(uint64_t first_tick);
/* Writes what the thread holds, and gives up its buffer. Also runs when a thread ends. */
void thread_leave(void);

/* NULL if the thread cannot log. */
static inline struct thread *thread_get(void) {
    struct thread *thread = this_thread;
    if (UNLIKELY(!thread || thread->run != atomic_load_explicit(&active_run, memory_order_relaxed)))
        return thread_join(0);
    return thread;
}

/* Right after the begin or end of a region has been committed: logs the counters at that time. */
static inline void thread_at_boundary(struct thread *thread) {
    if (UNLIKELY(thread->writer.tick >= thread->boundary_due_tick))
        sources_at_boundary(thread);
}
