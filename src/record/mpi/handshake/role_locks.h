/* Ranks' roles as locks, for a launcher to which each rank has a socket, such as MPICH's. A lock
 * ends with its process, so a job that is killed leaves nothing that has a meaning. */
#pragma once

#include "record/mpi/handshake/rank_role.h"

/* False if the other ranks of the host cannot see it. */
bool role_locks_announce(enum rank_role role);
/* Of the rank at this place among those of the host. */
enum rank_role role_locks_role_of(int place);
/* Whether a rank on another host that shares our working directory has MPE_ALONE. */
bool role_locks_tell_of_a_lone_rank(void);
void role_locks_withdraw(void);
