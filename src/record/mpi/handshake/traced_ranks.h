/* Which ranks will come to the handshake. An untraced rank never does, nor does one with MPE_ALONE,
 * and neither may be sent a message to find that out.
 *
 * So each traced rank announces its role outside MPI, before MPI_Init: through PMIx, or else with a
 * lock that the ranks of its host can see. No rank leaves MPI_Init until all have entered it, so
 * afterwards a rank that has announced nothing is known to be untraced. */
#pragma once

#include "record/mpi/handshake/rank_role.h"

struct traced_ranks {
    enum rank_role missing_role; /* of a rank that will not come; ROLE_UNKNOWN if none is seen */
    bool all_shake_hands;        /* all ranks are known to come */
    bool is_reporter;            /* this is the first of the traced ranks that it can see */
};

/* Before MPI starts. A rank that logs only by hand cannot yet tell if it will shake hands. */
void traced_ranks_announce(bool shakes_hands_in_init);
/* After MPI_Init. */
struct traced_ranks traced_ranks_find(int rank, int ranks);
void traced_ranks_withdraw(void);
