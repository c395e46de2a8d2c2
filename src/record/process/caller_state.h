/* Between these two calls the thread cannot be cancelled, and afterwards errno is as it was. They
 * go around system calls that we make on a thread of the program. */
#pragma once

#include <errno.h>
#include <pthread.h>

struct caller_state {
    int error_number, cancel_state;
};

static inline struct caller_state caller_state_save(void) {
    struct caller_state state = {.error_number = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancel_state);
    return state;
}

static inline void caller_state_restore(struct caller_state state) {
    pthread_setcancelstate(state.cancel_state, NULL);
    errno = state.error_number;
}
