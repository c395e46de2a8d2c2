/* MPI rewrites the handles that it is given: it clears those that complete, and a start may return
 * another. So a wrapper keeps them as they were before the call. */
#pragma once

#include "arguments.h"

/* Where another thread may be given a freed handle at once, the table's entries are copied too. */
struct saved_requests {
    int count;
    const MPI_Request *requests;
    uint64_t *keys;
    struct request *copies;
    void *allocated;
    bool lends_statuses; /* set by save_with_statuses alone */
    uint64_t only_key;
    struct request only_copy;
};

void saved_copy_entries(struct saved_requests *saved);

static inline void save_request(struct saved_requests *saved, const MPI_Request *request) {
    saved->count = request != NULL;
    saved->requests = request;
    saved->only_key = request ? REQUEST_KEY(*request) : 0;
    saved->keys = &saved->only_key;
    saved->copies = calls_are_concurrent ? &saved->only_copy : NULL;
    saved->allocated = NULL;
    if (saved->copies)
        saved_copy_entries(saved);
}

/* Returns the statuses to call with: the user's, or ours in place of MPI_STATUSES_IGNORE. */
MPI_Status *save_with_statuses(struct thread *thread, struct saved_requests *saved, int count,
                               const MPI_Request *requests, MPI_Status *statuses);
/* For a call with no statuses. `thread` is NULL if the call is not logged. */
void save_requests(struct thread *thread, struct saved_requests *saved, int count,
                   const MPI_Request *requests);

void saved_release(struct saved_requests *saved);

static inline void saved_end(struct saved_requests *saved) {
    if (UNLIKELY(saved->copies || saved->allocated))
        saved_release(saved);
}

static inline bool handle_has_changed(const struct saved_requests *saved, int index) {
    return REQUEST_KEY(saved->requests[index]) != saved->keys[index];
}

/* NULL if the table does not know the handle. */
static inline struct request *saved_entry(const struct saved_requests *saved, int index) {
    if (!saved->copies)
        return requests_peek(saved->keys[index]);
    return saved->copies[index].key ? &saved->copies[index] : NULL;
}

static inline bool saved_was_active(const struct saved_requests *saved, int index) {
    const struct request *request = saved_entry(saved, index);
    return request && request->is_active;
}

void saved_move_entry(const struct saved_requests *saved, int index);

/* After a start. Open MPI leaves a request whose last transfer is still under way to finish on its
 * own, and goes on with a new one. */
static inline void follow_changed_handles(const struct saved_requests *saved) {
    for (int index = 0; index < saved->count; index++)
        if (UNLIKELY(handle_has_changed(saved, index)))
            saved_move_entry(saved, index);
}
