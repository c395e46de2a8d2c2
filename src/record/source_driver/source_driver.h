/* Takes the sources of a run through their steps, and logs what they read. */
#ifndef RECORD_SOURCE_DRIVER_SOURCE_DRIVER_H
#define RECORD_SOURCE_DRIVER_SOURCE_DRIVER_H

#include "record/runtime/run.h"

struct thread;

enum { KNOWN_SITE_BITS = 9 };

/* A return address that stands for one site for the rest of the run. */
struct known_site {
    const void *caller;
    uint64_t bits;
};

static inline size_t known_site_place(const void *caller) {
    return (uintptr_t)caller * 0x9e3779b97f4a7c15U >> (64 - KNOWN_SITE_BITS);
}

/* None of these may be called with run_lock. */

/* Before the run becomes active, so that no thread joins it without them. */
void sources_start(struct run *run, const struct run_plan *plan);
/* Logs what they still hold. */
void sources_flush(void);
/* For MPI_Pcontrol(0) and MPE_Stop_log. It keeps errno. */
void sources_pause(bool is_paused);
/* While the run is still active. */
void sources_stop(void);

/* For the calling thread, once it has joined and before it leaves. */
void sources_start_thread(struct thread *thread);
void sources_stop_thread(struct thread *thread);

/* These are for a settled thread that has sources, though it may hold polls at a call. */
void sources_at_boundary(struct thread *thread);
/* Reads the counters that are due, and returns the bits of the call's site or 0. */
uint64_t sources_at_call(struct thread *thread, const void *frame, const void *caller);

/* Whence the MPI function came that a hook is logging, since hooks have no caller of their own. */
extern _Thread_local const void *hook_caller
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

#endif
