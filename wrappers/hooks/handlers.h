/* On MPICH the program's error handlers are called through relays, for two reasons. A question of
 * ours that fails must not reach them. And newer MPICHs return MPI_SUCCESS from a failed call once
 * the handler has returned, so the relay notes the error for the wrapper. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

/* For a communicator that we have not seen made. */
bool is_valid_comm(MPI_Comm comm);
/* Whether to ask after a receive would end the program if its message was too long. */
bool may_abort_on_truncation(void);
/* MPI_Request_get_status, with no call of the program's handlers. Returns its error. */
int ask_status_quietly(MPI_Request request, int *is_complete, MPI_Status *status);

#if defined(MPICH_NUMVERSION)
extern _Thread_local int handled_error
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

typedef void any_function(void);
any_function *relay_for(any_function *handler);

#define RELAYED(handler) ((__typeof__(handler))relay_for((any_function *)(handler)))
#else
#define RELAYED(handler) (handler)
#endif

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 40100000
#define HIDES_HANDLED_ERRORS

/* MPICH 5's MPI_Waitall stops at the first failure if it is given statuses, and else goes on. Where
 * the statuses are ours, this waits for the rest, with no second call of the handler. */
void wait_for_pending(int count, MPI_Request *requests, MPI_Status *statuses);

#define CALL_MPI(call) (handled_error = MPI_SUCCESS, (call))
#define TRUE_RESULT(returned) ((returned) == MPI_SUCCESS ? handled_error : (returned))
#define PROGRAMS_RESULT(returned, result) (returned)
#else
#define CALL_MPI(call) (call)
#define TRUE_RESULT(returned) (returned)
#define PROGRAMS_RESULT(returned, result) (result)
#endif
