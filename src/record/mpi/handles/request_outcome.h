/* Logs what became of a request, right after the record of the call that found out. */
#pragma once

#include "record/mpi/handles/requests.h"

/* Set by the first MPI_Cancel. Until then no status needs to be asked whether it was cancelled. */
extern atomic_bool program_cancels __attribute__((visibility("hidden")));

/* A receive that fails in this way has still taken its message. */
bool is_truncation(int error);

bool was_cancelled(const MPI_Status *status);

static inline int64_t received_bytes(const MPI_Status *status) {
#ifdef OPEN_MPI
    /* Its mpi.h fixes this field, and MPI_Get_count costs as much as the rest of a completion. */
    return (int64_t)status->_ucount;
#else
    int count = 0;
    PMPI_Get_count(status, MPI_BYTE, &count);
    MPI_Count large_count = count;
    if (UNLIKELY(count == MPI_UNDEFINED))
        PMPI_Get_elements_x(status, MPI_BYTE, &large_count);
    return large_count;
#endif
}

/* Fills in the wildcards and the size of a posted receive. False if the status does not say. */
static inline bool resolve_receive(struct clog_signature *receive, const struct group *group,
                                   const MPI_Status *status) {
    int32_t peer = clog_peer(receive), tag = clog_tag(receive);
    if (peer == MPELOG_ANY) {
        if (!group || (unsigned)status->MPI_SOURCE >= (unsigned)group->peers->size)
            return false;
        peer = member_at(group->peers, status->MPI_SOURCE);
    }
    if (tag == MPELOG_ANY)
        tag = status->MPI_TAG;
    if (tag < 0)
        return false;
    receive->where = clog_where(peer, tag);
    receive->what |= CLOG_BYTES;
    receive->bytes = received_bytes(status);
    return true;
}

/* Nearly all requests are plain: if they succeed, log_plain_completion can log them. */
static inline bool is_plain_request(const struct thread *thread, const struct request *request) {
    return !request->is_persistent && !request->is_combined && !request->is_listed &&
           !request->also_sends && request->is_active && !request->group &&
           request->posting.thread == thread->index &&
           !atomic_load_explicit(&program_cancels, memory_order_relaxed);
}

/* False, with nothing logged, if the status does not say what was received. */
static inline bool log_plain_completion(struct thread *thread, const struct request *request,
                                        const MPI_Status *status) {
    struct clog_signature receive = request->signature;
    if (!(receive.what & CLOG_POSTS))
        clog_put_completed(&thread->writer, request->posting.serial);
    else if (resolve_receive(&receive, NULL, status))
        clog_put_delivered(&thread->writer, receive, &request->posting);
    else
        return false;
    return true;
}

/* The request has completed with this error code and status, which is NULL if MPI gave none. */
void log_request_completed(struct thread *thread, const struct request *request,
                           const MPI_Status *status, int error);
/* A receive of which nobody will know which message it took, if any. */
void log_blind_receive(struct thread *thread, const struct request *request);
/* Nobody will see the request complete. */
void log_request_unseen(struct thread *thread, const struct request *request);
