/* Runs the sources of counters, call sites and samples, and logs the counters that they read.
 *
 * source_interface.h says what a source implements, and the sources are in record/sources.
 * source_selection.h parses MPE_SOURCES and sets up those that it names. This file then calls their
 * steps: when the run or a thread starts or stops, at an MPI call, and where a region begins or
 * ends. Counters are read at every such boundary, but at calls only as often as their rate says.
 * Those of a paced source are read around long calls and gaps instead (pace.h). */
#pragma once

#include "record/runtime/thread.h"

struct source;

/* None of these may be called with run_lock. */

/* Starts those of `registry` that `list` names. It comes before the run is active, so that no
 * thread joins without them. */
void sources_start(struct run *run, const struct source *const *registry, const char *list,
                   double tick_ns, void (*warn)(const char *line));
/* Logs what they still hold. */
void sources_flush(void);
/* For MPI_Pcontrol(0) and MPE_Stop_log. It keeps errno. */
void sources_pause(bool is_paused);
/* While the run is still active. */
void sources_stop(void);

/* For the calling thread, once it has joined and before it leaves. */
void sources_start_thread(struct thread *thread);
void sources_stop_thread(struct thread *thread);

/* These are for a thread that is ready and has sources, though it may hold polls at a call. */
void sources_at_boundary(struct thread *thread);
/* Returns the bits of the call's site, or 0. */
uint64_t sources_at_call(struct thread *thread, const void *frame, const void *caller);
/* These read the counters that are due, once the thread's `due_tick` has come or a watched call has
 * ended. `what` is that of the call's signature. The first returns the tick to start the call at.
 */
uint64_t sources_before_call(struct thread *thread, uint64_t what, uint64_t now);
void sources_after_call(struct thread *thread, uint64_t what, uint64_t end);

/* The return address of the MPI function that a hook is logging. Hooks are not given it. */
extern _Thread_local const void *hook_caller
    __attribute__((tls_model("initial-exec"), visibility("hidden")));
