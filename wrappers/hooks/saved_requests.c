#include "saved_requests.h"

#include <errno.h>
#include <stdlib.h>

/* Handles that stand for nothing are not looked up, as that would make the threads share. */
__attribute__((noinline)) void saved_copy_entries(struct saved_requests *saved) {
    for (int index = 0; index < saved->count; index++)
        if (saved->keys[index] == REQUEST_KEY(MPI_REQUEST_NULL) ||
            is_shared_handle(saved->requests[index]) ||
            !requests_get(saved->keys[index], &saved->copies[index]))
            saved->copies[index] = (struct request){0};
}

/* The thread's workspace, unless an enclosing call may be using it. */
__attribute__((noinline)) static void *find_room(struct thread *thread,
                                                 struct saved_requests *saved, size_t size) {
    int saved_errno = errno;
    void *room = NULL;
    if (!thread || thread->entered_count > 0)
        room = saved->allocated = malloc(size);
    else if (bytes_reserve(&thread->workspace, size))
        room = thread->workspace.data;
    else
        thread->workspace.failed = false;
    errno = saved_errno;
    return room;
}

/* Returns room for `spare_size` more bytes for each request, or NULL. */
static inline void *save_array(struct thread *thread, struct saved_requests *saved, int count,
                               const MPI_Request *requests, size_t spare_size) {
    saved->count = 0;
    saved->requests = requests;
    saved->copies = saved->allocated = NULL;
    if (count <= 0 || !requests)
        return NULL;
    size_t copy_size = calls_are_concurrent ? sizeof(struct request) : 0;
    size_t size = (size_t)count * (sizeof(uint64_t) + copy_size + spare_size);
    saved->keys = thread && thread->entered_count == 0 && thread->workspace.capacity >= size
                      ? (void *)thread->workspace.data
                      : find_room(thread, saved, size);
    if (!saved->keys) {
        run_count(CLOG_UNTRACKED);
        return NULL;
    }
    saved->count = count;
    for (int index = 0; index < count; index++)
        saved->keys[index] = REQUEST_KEY(requests[index]);
    char *rest = (char *)(saved->keys + count);
    if (copy_size) {
        saved->copies = (struct request *)rest;
        saved_copy_entries(saved);
    }
    return rest + (size_t)count * copy_size;
}

__attribute__((flatten, nonnull(1))) MPI_Status *
save_with_statuses(struct thread *thread, struct saved_requests *saved, int count,
                   const MPI_Request *requests, MPI_Status *statuses) {
    bool lends = saved->lends_statuses = statuses == MPI_STATUSES_IGNORE;
    MPI_Status *own = save_array(thread, saved, count, requests, lends ? sizeof *own : 0);
    return lends && own ? own : statuses;
}

__attribute__((flatten)) void save_requests(struct thread *thread, struct saved_requests *saved,
                                            int count, const MPI_Request *requests) {
    save_array(thread, saved, count, requests, 0);
}

void saved_release(struct saved_requests *saved) {
    for (int index = 0; saved->copies && index < saved->count; index++)
        group_release(saved->copies[index].group);
    free(saved->allocated);
}

void saved_move_entry(const struct saved_requests *saved, int index) {
    struct request moved;
    requests_share();
    if (saved->copies) {
        moved = saved->copies[index];
        if (!moved.key)
            return;
        requests_forget(&moved);
        if (moved.group)
            group_hold(moved.group);
    } else if (!requests_remove(saved->keys[index], &moved)) {
        return;
    }
    moved.key = REQUEST_KEY(saved->requests[index]);
    if (saved->requests[index] == MPI_REQUEST_NULL)
        group_release(moved.group);
    else
        requests_put(&moved);
}
