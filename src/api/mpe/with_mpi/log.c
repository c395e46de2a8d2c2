/* The MPE logging functions that involve MPI. */
#include "record/mpi/handles/groups.h"
#include "record/mpi/job/tracing.h"

#include "api/mpe/exports.h"
#include "api/mpe/manual.h"

int MPE_Init_log(void) {
    int is_finalized = 0;
    if (tracing_start())
        call_filter_set_stopped(false);
    PMPI_Finalized(&is_finalized);
    return is_finalized ? MPE_LOG_NOT_INITIALIZED : MPE_LOG_OK;
}

int MPE_Finish_log(const char *name) {
    return manual_finish(tracing_finish, name);
}

int MPE_Log_sync_clocks(void) {
    if (!manual_is_active())
        return MPE_LOG_NOT_INITIALIZED;
    tracing_sync_clocks();
    return MPE_LOG_OK;
}

static const struct group *find_group(struct thread *thread, MPI_Comm comm) {
    if (!comm || comm == MPI_COMM_NULL)
        return NULL;
    const struct group *group = group_of(thread, COMM_KEY(comm));
    return group ? group : groups_adopt(thread, comm);
}

static int log_arrow_end(bool is_send, MPI_Comm comm, int peer, int tag, int size) {
    if (!manual_is_active())
        return MPE_LOG_NOT_INITIALIZED;
    struct thread *thread = peer == MPI_PROC_NULL ? NULL : thread_get();
    if (!thread)
        return MPE_LOG_OK;
    struct arrow_end end = {is_send, peer, tag, size, CLOG_WORLD, 0};
    /* A program that has only sessions may not use the world's handle. */
    if (comm == MPI_COMM_WORLD)
        return manual_log_arrow_end(end);
    const struct group *group = find_group(thread, comm);
    if (!group || peer < 0 || peer >= group->peers->size)
        return manual_refuse_argument();
    end.peer = member_at(group->peers, peer);
    end.comm = group->identity;
    end.traits = group->traits;
    return manual_log_arrow_end(end);
}

int MPE_Log_send(int receiver, int tag, int size) {
    return log_arrow_end(true, MPI_COMM_WORLD, receiver, tag, size);
}

int MPE_Log_receive(int sender, int tag, int size) {
    return log_arrow_end(false, MPI_COMM_WORLD, sender, tag, size);
}

int MPE_Log_comm_send(MPI_Comm comm, int receiver, int tag, int size) {
    return log_arrow_end(true, comm, receiver, tag, size);
}

int MPE_Log_comm_receive(MPI_Comm comm, int sender, int tag, int size) {
    return log_arrow_end(false, comm, sender, tag, size);
}
