/* A closed pipe or a limit on file sizes must not raise a signal in the program when we write. */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct held_signals {
    sigset_t held, before, pending;
};

void signals_hold(struct held_signals *signals);
/* Swallows the signal that a failed write has raised. */
void signals_release(const struct held_signals *signals, bool has_failed);
