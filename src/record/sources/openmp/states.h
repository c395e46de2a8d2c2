/* Logs OpenMP's parallel regions and barrier waits as states. gomp.h and ompt.h report what the
 * threads of either runtime do, and each function here is for the calling thread.
 *
 * Only outermost regions are logged, since a runtime may start new threads for every inner one.
 * No runtime tells a worker in time that its region has ended: it stays at the last barrier until
 * the next region. So a thread that waits lends its buffer, and the leader of the team ends the
 * states of all. The workers cannot go on before their leader lets them. */
#pragma once

#include "record/runtime/run.h"

struct team;

/* Needs run_lock. */
void states_define(struct run *run);
void states_switch(bool is_on);
bool states_are_on(void);

/* `code` is an address that stands for the region. NULL if it is not logged. */
struct team *team_begin(uintptr_t code);
/* For the other threads of the team, with their numbers in it. */
void team_join(struct team *team, unsigned number);
/* Does nothing unless the thread leads a team. All others must have come to the last barrier. */
void team_end(void);
bool is_in_region(void);

/* Both do nothing outside a logged region. The second returns whether the thread was waiting. */
void wait_begin(void);
bool wait_end(void);
