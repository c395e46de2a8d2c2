#include "record/mpi/job/sessions.h"

#include "record/mpi/handles/requests.h"
#include "record/runtime/thread_count.h"

#include <errno.h>
#include <stdio.h>

#if defined(MPI_SESSION_NULL)

struct session {
    MPI_Session handle;
    MPI_Group world;
    int rank, ranks;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY_OF(struct session) sessions;
static bool has_had_session;

/* While MPI_COMM_WORLD exists, its group serves. */
static void offer_world(void) {
    if (has_comm_world)
        return;
    if (sessions.count > 0)
        groups_set_world(sessions.items[0].world, sessions.items[0].rank, sessions.items[0].ranks);
    else
        groups_set_world(MPI_GROUP_NULL, 0, 0);
}

/* Without MPI_Init there is no MPI_COMM_SELF, so this makes its like. No other rank takes part. */
static void find_finished_send_key_in(const struct session *session) {
    char label[32];
    MPI_Group self;
    MPI_Comm comm;
    snprintf(label, sizeof label, "mpelog-self-%d", session->rank);
    if (PMPI_Group_from_session_pset(session->handle, "mpi://SELF", &self) != MPI_SUCCESS)
        return;
    if (PMPI_Comm_create_from_group(self, label, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm) ==
        MPI_SUCCESS) {
        find_finished_send_key(comm);
        PMPI_Comm_free(&comm);
    }
    PMPI_Group_free(&self);
}

void sessions_after_init(MPI_Session handle, unsigned function, struct instant began) {
    int saved_errno = errno;
    struct session session = {.handle = handle};
    pthread_mutex_lock(&lock);
    if (PMPI_Group_from_session_pset(handle, "mpi://WORLD", &session.world) == MPI_SUCCESS) {
        PMPI_Group_rank(session.world, &session.rank);
        PMPI_Group_size(session.world, &session.ranks);
        if (!ARRAY_PUSH(sessions, session))
            PMPI_Group_free(&session.world);
        if (!has_had_session && !has_comm_world)
            find_finished_send_key_in(&session);
        has_had_session = true;
        /* Each session has a thread level of its own. */
        calls_are_concurrent = true;
        offer_world();
        tracing_start_alone(function, began, session.rank, session.ranks);
    }
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

void sessions_before_finalize(MPI_Session handle) {
    pthread_mutex_lock(&lock);
    for (size_t index = 0; index < sessions.count; index++) {
        if (sessions.items[index].handle != handle)
            continue;
        MPI_Group world = sessions.items[index].world;
        sessions.items[index] = sessions.items[--sessions.count];
        offer_world();
        PMPI_Group_free(&world);
    }
    pthread_mutex_unlock(&lock);
    thread_count_stop();
}

#endif
