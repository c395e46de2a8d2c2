/* MPI rewrites the handles that it is given: it clears those that complete, and a start may return
 * another. So a wrapper keeps them as they were before the call. */
#ifndef WRAPPERS_HOOKS_WATCH_H
#define WRAPPERS_HOOKS_WATCH_H

#include "arguments.h"

/* Where another thread may be given a freed handle at once, the table's entries are copied too. */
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
MPI_Status *watch_many(struct thread *thread, struct watch *watch, int count,
                       const MPI_Request *requests, MPI_Status *statuses);
/* For a call with no statuses. `thread` is NULL if the call is not logged. */
void watch_handles(struct thread *thread, struct watch *watch, int count,
                   const MPI_Request *requests);

void watch_release(struct watch *watch);

static inline void watch_end(struct watch *watch) {
    if (UNLIKELY(watch->copies || watch->allocated))
        watch_release(watch);
}

static inline bool watch_has_changed(const struct watch *watch, int index) {
    return REQUEST_KEY(watch->requests[index]) != watch->keys[index];
}

/* NULL if the table does not know the handle. */
static inline struct request *watch_request(const struct watch *watch, int index) {
    if (!watch->copies)
        return requests_peek(watch->keys[index]);
    return watch->copies[index].key ? &watch->copies[index] : NULL;
}

static inline bool watch_was_active(const struct watch *watch, int index) {
    const struct request *request = watch_request(watch, index);
    return request && request->is_active;
}

void watch_move_request(const struct watch *watch, int index);

/* After a start. Open MPI leaves a request whose last transfer is still under way to finish on its
 * own, and goes on with a new one. */
static inline void watch_follow_handles(const struct watch *watch) {
    for (int index = 0; index < watch->count; index++)
        if (UNLIKELY(watch_has_changed(watch, index)))
            watch_move_request(watch, index);
}

#endif
