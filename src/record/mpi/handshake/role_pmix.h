/* Ranks' roles in the store of keys that Open MPI's launchers spread to all ranks in MPI_Init. */
#pragma once

#include "record/mpi/handshake/rank_role.h"

/* Before MPI starts. The role is stored once MPI has connected to the launcher. */
void pmix_announce(enum rank_role role);
/* The rest is for after MPI_Init. */
bool pmix_is_running(void);
bool pmix_has_announced(void);
enum rank_role pmix_role_of(int rank);
