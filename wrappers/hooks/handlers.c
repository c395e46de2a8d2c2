#include "handlers.h"

#include "record/mpi/handles/groups.h"
#include "record/mpi/handles/handles.h"

static _Thread_local bool is_muted __attribute__((tls_model("initial-exec")));

bool is_valid_comm(MPI_Comm comm) {
    if (!IS_WELL_FORMED(comm, MPI_COMM_NULL))
        return false;
    is_muted = true;
    int returned = CALL_MPI(PMPI_Comm_test_inter(comm, &(int){0}));
    is_muted = false;
    return TRUE_RESULT(returned) == MPI_SUCCESS;
}

int ask_status_quietly(MPI_Request request, int *is_complete, MPI_Status *status) {
    is_muted = true;
    int returned = CALL_MPI(PMPI_Request_get_status(request, is_complete, status));
    is_muted = false;
    return TRUE_RESULT(returned);
}

#if defined(MPICH_NUMVERSION)

static bool has_fatal_handler(MPI_Comm comm) {
    MPI_Errhandler handler;
    if (PMPI_Comm_get_errhandler(comm, &handler) != MPI_SUCCESS)
        return true;
    bool is_fatal = handler == MPI_ERRORS_ARE_FATAL;
#if MPI_VERSION >= 4
    is_fatal |= handler == MPI_ERRORS_ABORT;
#endif
    PMPI_Errhandler_free(&handler);
    return is_fatal;
}

/* The error goes to the world's handler or, in newer versions, to that of MPI_COMM_SELF. We cannot
 * set one for the moment: a handler that was never set reads as fatal, but acts differently. */
bool may_abort_on_truncation(void) {
    return !has_comm_world || has_fatal_handler(MPI_COMM_WORLD) ||
           (MPICH_NUMVERSION >= 40100000 && has_fatal_handler(MPI_COMM_SELF));
}

typedef void handler_function(void *handle, int *code, ...);

_Thread_local int handled_error;

/* MPI gives a handler nothing by which to tell it from another, so each needs a relay of its own.
 */
#define FOUR(each, digits) each(digits##0) each(digits##1) each(digits##2) each(digits##3)
#define SIXTEEN(each, digits)                                                                      \
    FOUR(each, digits##0) FOUR(each, digits##1) FOUR(each, digits##2) FOUR(each, digits##3)
#define SIXTY_FOUR(each, digit)                                                                    \
    SIXTEEN(each, digit##0) SIXTEEN(each, digit##1) SIXTEEN(each, digit##2) SIXTEEN(each, digit##3)
#define FOR_EACH_RELAY(each)                                                                       \
    SIXTY_FOUR(each, 0) SIXTY_FOUR(each, 1) SIXTY_FOUR(each, 2) SIXTY_FOUR(each, 3)

#define RELAY_INDEX(digits) RELAY_##digits,
enum { FOR_EACH_RELAY(RELAY_INDEX) RELAYS };

static any_function *_Atomic handlers[RELAYS];

/* The error is noted last, since the handler may make MPI calls of its own. */
__attribute__((noinline)) static void relay(void *handle, int *code, int index) {
    int error = *code;
    any_function *handler = handlers[index];
    if (!is_muted)
        ((handler_function *)handler)(handle, code, NULL);
    handled_error = error;
}

#define DEFINE_RELAY(digits)                                                                       \
    static void relay_##digits(void *handle, int *code, ...) {                                     \
        relay(handle, code, RELAY_##digits);                                                       \
    }
FOR_EACH_RELAY(DEFINE_RELAY)

any_function *relay_for(any_function *handler) {
#define RELAY_ADDRESS(digits) relay_##digits,
    static handler_function *const relays[RELAYS] = {FOR_EACH_RELAY(RELAY_ADDRESS)};
    for (int index = 0; handler && index < RELAYS; index++) {
        any_function *held = NULL;
        if (atomic_compare_exchange_strong(&handlers[index], &held, handler) || held == handler)
            return (any_function *)relays[index];
    }
    if (handler)
        run_count(CLOG_UNTRACKED);
    return handler;
}

#else

bool may_abort_on_truncation(void) {
    return false;
}

#endif

#if defined(HIDES_HANDLED_ERRORS)

void wait_for_pending(int count, MPI_Request *requests, MPI_Status *statuses) {
    is_muted = true;
    for (int index = 0; index < count; index++) {
        if (statuses[index].MPI_ERROR == MPI_ERR_PENDING) {
            int returned = CALL_MPI(PMPI_Wait(&requests[index], &statuses[index]));
            statuses[index].MPI_ERROR = TRUE_RESULT(returned);
        }
    }
    is_muted = false;
}

#endif
