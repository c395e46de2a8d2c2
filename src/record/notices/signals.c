#include "record/notices/signals.h"

#include <time.h>

void signals_hold(struct held_signals *signals) {
    sigemptyset(&signals->held);
    sigaddset(&signals->held, SIGPIPE);
    sigaddset(&signals->held, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals->held, &signals->before);
    sigpending(&signals->pending);
}

void signals_release(const struct held_signals *signals, bool has_failed) {
    if (has_failed && !sigismember(&signals->pending, SIGPIPE) &&
        !sigismember(&signals->pending, SIGXFSZ))
        sigtimedwait(&signals->held, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &signals->before, NULL);
}
