/* Preloaded when a job has more ranks than cores. MPICH spins while it waits, so each message
   would otherwise cost a time slice of the scheduler. */
#include <dlfcn.h>
#include <sched.h>

typedef unsigned progress_function(void *worker);

unsigned ucp_worker_progress(void *worker) {
    static progress_function *_Atomic progress;
    if (!progress) /* by name, as RTLD_NEXT misses an MPI that was loaded with RTLD_LOCAL */
        progress = (progress_function *)dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD),
                                              "ucp_worker_progress");
    unsigned events = progress(worker);
    if (events == 0)
        sched_yield();
    return events;
}
