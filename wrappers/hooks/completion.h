/* The hooks of the wait and test families, and of MPI_Request_free. */
#pragma once

#include "awaited.h"

/* The outputs that the call has. */
struct outcome {
    const int *flag, *index, *done_count, *indices;
    const MPI_Status *status, *statuses;
};

int complete_requests(struct call *call, struct saved_requests *saved, int result,
                      const struct outcome *outcome);

/* Returns what the call is to return. */
static inline int leave_completion(struct mpi_call *call, struct saved_requests *saved, int result,
                                   const struct outcome *outcome) {
    /* The copy lets the call itself stay in registers. */
    struct call copy = {.thread = call->base.thread,
                        .frame = call->base.frame,
                        .start = call->base.start,
                        .end = call->base.end,
                        .has_sources = call->base.has_sources};
    clog_set_signature(&copy.signature, call->base.signature);
    result = complete_requests(&copy, saved, result, outcome);
    saved_end(saved);
    return result;
}

/* For a test that has said yes. MPI also reports null and inactive requests as complete, each time
 * that it is asked. */
static inline bool completes_nothing(const struct saved_requests *saved,
                                     const struct outcome *outcome) {
    const int *indices = outcome->index ? outcome->index : outcome->indices;
    int count = outcome->index ? 1 : outcome->done_count ? *outcome->done_count : saved->count;
    _Static_assert(MPI_UNDEFINED < 0, "it must count as no request");
    for (int place = 0; place < count; place++) {
        int index = indices ? indices[place] : place;
        if ((unsigned)index < (unsigned)saved->count &&
            (handle_has_changed(saved, index) ||
             (saved->requests[index] != MPI_REQUEST_NULL && saved_was_active(saved, index))))
            return false;
    }
    return true;
}

static inline int leave_fruitless(struct mpi_call *call, struct saved_requests *saved) {
    call_leave_poll(&call->base);
    saved_end(saved);
    return MPI_SUCCESS;
}

enum { HIDDEN_POLL_MOST = 32 };

/* All that a paused or excluded test notes, unless it completes something. */
struct hidden_poll {
    int count;
    const MPI_Request *requests;
    uint64_t keys[HIDDEN_POLL_MOST];
    MPI_Status statuses[HIDDEN_POLL_MOST];
};

static inline bool is_hidden_poll(enum call_mode mode, int count) {
    return !UNLIKELY(mode != MODE_HIDDEN) && !UNLIKELY(calls_are_concurrent) &&
           !UNLIKELY((unsigned)count > HIDDEN_POLL_MOST);
}

static inline void save_hidden_poll(struct hidden_poll *poll, int count,
                                    const MPI_Request *requests) {
    poll->count = count;
    poll->requests = requests;
    if (UNLIKELY(!requests))
        return;
#pragma GCC unroll HIDDEN_POLL_MOST
    for (int index = 0; index < HIDDEN_POLL_MOST; index++) {
        if (index == count)
            break;
        poll->keys[index] = REQUEST_KEY(requests[index]);
    }
}

int complete_hidden_poll(unsigned function, struct hidden_poll *poll, int result,
                         const struct outcome *outcome);

/* MPI_Request_free between two stretches of logging: the handle may come back as another's. */
void forget_request(const MPI_Request *request);

static inline void note_cancel(MPI_Request request) {
    program_cancels = true;
    requests_note_cancel(REQUEST_KEY(request));
}

struct freed_request {
    bool is_known;
    bool is_in_doubt; /* it was cancelled, and MPI cannot be asked with what result */
    int is_complete, error;
    struct request request;
    MPI_Status status;
};

void given_freed_request(struct freed_request *freed, const MPI_Request *request);
void leave_request_free(struct mpi_call *call, int result, const struct freed_request *freed);
