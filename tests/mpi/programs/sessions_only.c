/* Never calls MPI_Init. The second session outlives the first. */
#include "communicators.h"

#if MPI_VERSION >= 4
static MPI_Comm comm_of(MPI_Session session, const char *set) {
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, set, &group);
    MPI_Comm_create_from_group(group, set, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

int main(void) {
    MPI_Session sessions[2];
    MPI_Group world;
    for (int index = 0; index < 2; index++)
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &sessions[index]);
    MPI_Group_from_session_pset(sessions[1], "mpi://WORLD", &world);
    open_ledger_of("sessions", world);
    for (int index = 0; index < 2; index++) {
        MPI_Comm whole = comm_of(sessions[index], "mpi://WORLD"), reversed;
        MPI_Comm_split(whole, 0, -rank, &reversed);
        use_and_free(&reversed, "reversed", index);
        use_and_free(&whole, "whole", index);
        if (index == 1)
            MPI_Group_free(&world);
        MPI_Session_finalize(&sessions[index]);
    }
    return 0;
}
#endif
