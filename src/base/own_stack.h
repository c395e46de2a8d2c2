/* Runs our larger pieces of work on a stack of our own, since a program's may be small. */
#pragma once

/* Maps a stack for the time of the call. It leaves errno as it was, and the thread cannot be
 * cancelled meanwhile. Calls may nest. */
void call_on_own_stack(void (*function)(void *), void *context);

/* Only switches to the stack that ends at `top`, so a signal handler can use it. */
void call_on_stack(void *context, void (*function)(void *), void *top)
    __attribute__((visibility("hidden")));
