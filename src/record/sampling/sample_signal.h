/* The signal that the timers of samples raise, and the stack on which it is handled.
 *
 * Any signal that a program can name, it may block, wait for or handle at any time: PETSc, for one,
 * ends the job at a SIGURG. So the default sampler shares the signal that glibc keeps for setuid.
 * glibc's functions refuse to handle or to block that one, and its handler gets all that no timer
 * has raised. SIGURG serves where sampling was asked for, as sanitizers and other libcs allow it.
 */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <sys/types.h>

enum { RESERVED_SIGNAL = 33 };

/* `value` is the timer's. It runs with all signals blocked. */
typedef void timer_handler(int value, ucontext_t *context);

/* `number` is SIGURG or RESERVED_SIGNAL. The second has glibc's handler only once the process has
 * started a thread. Ours stays to the end, as a thread may have a signal on its way. */
bool sample_signal_take(int number, timer_handler *handler, struct error *error);
bool sample_signal_is_ours(int number);

/* RESERVED_SIGNAL is handled on a thread's alternate stack, since the one in use may be a
 * coroutine's. This gives one for a thread that has none, or a size of 0 if memory runs out. It
 * stays mapped, as the thread may keep it, and goes to another once that thread has ended. */
stack_t signal_stack_for(pid_t thread);
/* Whether it can take our signal on top of one of the program's. */
bool signal_stack_has_room(const stack_t *stack);
/* Has a thread call `stop_timer` just before it sets a stack that lacks this room. It sees the
 * calls of sigaltstack from the objects that are loaded now. */
void signal_stack_follow_changes(void (*stop_timer)(void));
/* Whether any thread has set such a stack since. */
bool signal_stack_was_too_small(void);
