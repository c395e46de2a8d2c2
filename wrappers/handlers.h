/* Newer MPICHs return MPI_SUCCESS from a failed call once the program's own error handler has
 * returned. There the handler is called through a relay, which notes the error for the wrapper. */
#ifndef WRAPPERS_HANDLERS_H
#define WRAPPERS_HANDLERS_H

#include <mpi.h>

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 40100000
#define HIDES_HANDLED_ERRORS

extern _Thread_local int handled_error
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* MPICH 5's MPI_Waitall stops at the first failure if it is given statuses, and else goes on. Where
 * the statuses are ours, this waits for the rest, with no second call of the handler. */
void wait_for_pending(int count, MPI_Request *requests, MPI_Status *statuses);

typedef void any_function(void);
any_function *relay_for(any_function *handler);

#define RELAYED(handler) ((__typeof__(handler))relay_for((any_function *)(handler)))
#define CALL_MPI(call) (handled_error = MPI_SUCCESS, (call))
#define TRUE_RESULT(returned) ((returned) == MPI_SUCCESS ? handled_error : (returned))
#define PROGRAMS_RESULT(returned, result) (returned)
#else
#define RELAYED(handler) (handler)
#define CALL_MPI(call) (call)
#define TRUE_RESULT(returned) (returned)
#define PROGRAMS_RESULT(returned, result) (result)
#endif

#endif
