/* Notes in the spool when every thread of the program was last known to be in the log. Only then
 * can a reader rule out that a thread which has not called MPI yet would end a wait.
 *
 * A thread of ours does the counting, so calls cost no more, and the note outlives the process. */
#pragma once

#include "base/process.h"

struct thread_snapshot {
    bool is_only_thread; /* then the threads that appear meanwhile are certainly MPI's own */
    thread_ids earlier;
};

/* Around each attempt to start MPI, or a session of it. */
struct thread_snapshot thread_count_before_mpi(void);
void thread_count_after_mpi(struct thread_snapshot before);
/* MPI, or a session of it, has started or is about to end. */
void thread_count_start(bool is_threaded);
void thread_count_stop(void);

/* The calling thread is one of ours. */
void service_threads_add_self(void);
/* Needs run_lock. Whether the thread is certainly MPI's or ours. */
bool is_service_thread(pid_t id);

enum owner { OWNER_NOT_YET_KNOWN, OWNED_BY_PROGRAM, OWNED_BY_OTHERS };

/* A thread that appeared while MPI started does not count as the program's. */
enum owner thread_owner(pid_t id);
