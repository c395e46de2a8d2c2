#include "wrappers/handlers.h"

#include "runtime/run.h"

#if defined(HIDES_HANDLED_ERRORS)

typedef void handler_function(void *handle, int *code, ...);

_Thread_local int handled_error;
static _Thread_local bool is_muted;

enum { RELAYS = 8 };

static any_function *_Atomic handlers[RELAYS];

/* The error is noted last, since the handler may make MPI calls of its own. */
#define RELAY(index)                                                                               \
    static void relay_##index(void *handle, int *code, ...) {                                      \
        int error = *code;                                                                         \
        any_function *handler = handlers[index];                                                   \
        if (!is_muted)                                                                             \
            ((handler_function *)handler)(handle, code, NULL);                                     \
        handled_error = error;                                                                     \
    }

RELAY(0)
RELAY(1)
RELAY(2)
RELAY(3)
RELAY(4)
RELAY(5)
RELAY(6)
RELAY(7)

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

any_function *relay_for(any_function *handler) {
    static handler_function *const relays[RELAYS] = {relay_0, relay_1, relay_2, relay_3,
                                                     relay_4, relay_5, relay_6, relay_7};
    for (int index = 0; handler && index < RELAYS; index++) {
        any_function *held = NULL;
        if (atomic_compare_exchange_strong(&handlers[index], &held, handler) || held == handler)
            return (any_function *)relays[index];
    }
    run_count(CLOG_UNTRACKED);
    return handler;
}

#endif
