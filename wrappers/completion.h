/* The hooks of the wait and test families, and of MPI_Request_free. */
#ifndef WRAPPERS_COMPLETION_H
#define WRAPPERS_COMPLETION_H

#include "wrappers/arguments.h"

/* The requests of a call as they were before it, since MPI clears those that complete. Where
 * another thread may be given a freed handle at once, their entries are copied too. */
struct watch {
    int count;
    const MPI_Request *requests;
    uint64_t *keys;
    struct request *copies;
    void *allocated;
    bool lends_statuses; /* set by watch_many alone */
    uint64_t only_key;
    struct request only_copy;
};

/* The outputs that the call has. */
struct outcome {
    const int *flag, *index, *done_count, *indices;
    const MPI_Status *status, *statuses;
};

void watch_copy_entries(struct watch *watch);

static inline void watch_one(struct watch *watch, const MPI_Request *request) {
    watch->count = request != NULL;
    watch->requests = request;
    watch->only_key = request ? REQUEST_KEY(*request) : 0;
    watch->keys = &watch->only_key;
    watch->copies = calls_are_concurrent ? &watch->only_copy : NULL;
    watch->allocated = NULL;
    if (watch->copies)
        watch_copy_entries(watch);
}

/* Returns the statuses to call with: the user's, or ours in place of MPI_STATUSES_IGNORE. */
MPI_Status *watch_many(const struct mpi_call *call, struct watch *watch, int count,
                       const MPI_Request *requests, MPI_Status *statuses);
void list_awaited(struct clog_slot *slot, const struct watch *watch);

/* For a call that blocks: if it hangs, its slot tells on what. */
static inline void note_awaited(struct call *call, const struct watch *watch) {
    call->signature.what |= CLOG_AWAITS;
    list_awaited(call->thread->writer.buffer.slot, watch);
}

void watch_end(struct watch *watch);
int complete_requests(struct call *call, struct watch *watch, int result,
                      const struct outcome *outcome);

/* Returns what the call is to return. */
static inline int leave_completion(struct mpi_call *call, struct watch *watch, int result,
                                   struct outcome outcome) {
    bool found_nothing =
        result == MPI_SUCCESS &&
        ((outcome.flag && !*outcome.flag) || (outcome.done_count && *outcome.done_count == 0));
    if (found_nothing) {
        call_leave_poll(&call->base);
    } else {
        struct call copy = call->base;
        result = complete_requests(&copy, watch, result, &outcome);
    }
    if (UNLIKELY(watch->copies || watch->allocated))
        watch_end(watch);
    return result;
}

int complete_unseen(unsigned function, uint64_t key, const MPI_Request *request,
                    const MPI_Status *status, int result);

/* MPI_Test while it is paused or excluded. Nothing is noted unless it completes its request. */
static inline int test_unseen(unsigned function, MPI_Request *request, int *flag,
                              MPI_Status *status) {
    MPI_Status own_status;
    uint64_t key = request ? REQUEST_KEY(*request) : 0;
    status = status == MPI_STATUS_IGNORE ? &own_status : status;
    int result = PMPI_Test(request, flag, status);
    return result == MPI_SUCCESS && !*flag
               ? result
               : complete_unseen(function, key, request, status, result);
}

/* MPI_Request_free between two stretches of logging: the handle may come back as another's. */
void forget_request(const MPI_Request *request);

static inline void note_cancel(MPI_Request request) {
    program_cancels = true;
    requests_note_cancel(REQUEST_KEY(request));
}

struct freed_request {
    bool is_known;
    int is_complete;
    struct request request;
    MPI_Status status;
};

void given_freed_request(struct freed_request *freed, const MPI_Request *request);
void leave_request_free(struct mpi_call *call, int result, const struct freed_request *freed);

#endif
