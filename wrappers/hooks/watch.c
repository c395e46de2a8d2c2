#include "watch.h"

#include <errno.h>
#include <stdlib.h>

/* Handles that stand for nothing are not looked up, as that would make the threads share. */
__attribute__((noinline)) void watch_copy_entries(struct watch *watch) {
    for (int index = 0; index < watch->count; index++)
        if (watch->keys[index] == REQUEST_KEY(MPI_REQUEST_NULL) ||
            is_shared_handle(watch->requests[index]) ||
            !requests_get(watch->keys[index], &watch->copies[index]))
            watch->copies[index] = (struct request){0};
}

/* The thread's workspace, unless an enclosing call may be using it. */
__attribute__((noinline)) static void *find_room(struct thread *thread, struct watch *watch,
                                                 size_t size) {
    int saved_errno = errno;
    void *room = NULL;
    if (!thread || thread->entered_count > 0)
        room = watch->allocated = malloc(size);
    else if (bytes_reserve(&thread->workspace, size))
        room = thread->workspace.data;
    else
        thread->workspace.failed = false;
    errno = saved_errno;
    return room;
}

/* Returns room for `spare_size` more bytes for each request, or NULL. */
static inline void *watch_array(struct thread *thread, struct watch *watch, int count,
                                const MPI_Request *requests, size_t spare_size) {
    watch->count = 0;
    watch->requests = requests;
    watch->copies = watch->allocated = NULL;
    if (count <= 0 || !requests)
        return NULL;
    size_t copy_size = calls_are_concurrent ? sizeof(struct request) : 0;
    size_t size = (size_t)count * (sizeof(uint64_t) + copy_size + spare_size);
    watch->keys = thread && thread->entered_count == 0 && thread->workspace.capacity >= size
                      ? (void *)thread->workspace.data
                      : find_room(thread, watch, size);
    if (!watch->keys) {
        run_count(CLOG_UNTRACKED);
        return NULL;
    }
    watch->count = count;
    for (int index = 0; index < count; index++)
        watch->keys[index] = REQUEST_KEY(requests[index]);
    char *rest = (char *)(watch->keys + count);
    if (copy_size) {
        watch->copies = (struct request *)rest;
        watch_copy_entries(watch);
    }
    return rest + (size_t)count * copy_size;
}

__attribute__((flatten, nonnull(1))) MPI_Status *watch_many(struct thread *thread,
                                                            struct watch *watch, int count,
                                                            const MPI_Request *requests,
                                                            MPI_Status *statuses) {
    bool lends = watch->lends_statuses = statuses == MPI_STATUSES_IGNORE;
    MPI_Status *own = watch_array(thread, watch, count, requests, lends ? sizeof *own : 0);
    return lends && own ? own : statuses;
}

__attribute__((flatten)) void watch_handles(struct thread *thread, struct watch *watch, int count,
                                            const MPI_Request *requests) {
    watch_array(thread, watch, count, requests, 0);
}

void watch_release(struct watch *watch) {
    for (int index = 0; watch->copies && index < watch->count; index++)
        group_release(watch->copies[index].group);
    free(watch->allocated);
}

void watch_move_request(const struct watch *watch, int index) {
    struct request moved;
    requests_share();
    if (watch->copies) {
        moved = watch->copies[index];
        if (!moved.key)
            return;
        requests_forget(&moved);
        if (moved.group)
            group_hold(moved.group);
    } else if (!requests_remove(watch->keys[index], &moved)) {
        return;
    }
    moved.key = REQUEST_KEY(watch->requests[index]);
    if (watch->requests[index] == MPI_REQUEST_NULL)
        group_release(moved.group);
    else
        requests_put(&moved);
}
