#include "awaited.h"

#include <errno.h>

/* A loop of MPI_Waitany gives the same long array again and again, with a handle or two changed.
 * To look up only those, this keeps the keys that the last long list stands for, with 0 where its
 * entry may have changed since. It is not used under concurrent calls, which copy every entry. */
static struct {
    uint64_t run, edition;
    uint32_t thread;
    ARRAY_OF(uint64_t) keys;
} last_list;

enum { KEYS_COMPARED_AT_ONCE = 128 };

/* Returns the request if it is active. A send that has finished at once holds up no wait, but it
 * ends one that takes any. */
static inline struct request *awaited_at(const struct saved_requests *saved, int index,
                                         bool takes_any, uint32_t *others) {
    uint64_t key = saved->keys[index];
    if (key == REQUEST_KEY(MPI_REQUEST_NULL))
        return NULL;
    struct request *request = key == finished_send_key ? NULL : saved_entry(saved, index);
    if (request)
        return request->is_active ? request : NULL;
    if (takes_any || !is_shared_handle(saved->requests[index]))
        *others |= CLOG_AWAITS_UNKNOWN;
    return NULL;
}

static inline uint64_t operation_of(const struct request *request) {
    return clog_operation(request->posting.thread, request->posting.serial);
}

static bool make_room(struct thread *thread, size_t count) {
    struct clog_long_list *list = &thread->writer.long_list;
    if (!clog_long_list_fits(list, count) && !list->is_refused) {
        int saved_errno = errno, cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        pthread_mutex_lock(&run_lock);
        clog_long_list_grow(list, &thread->run->spool, thread->index, count);
        pthread_mutex_unlock(&run_lock);
        pthread_setcancelstate(cancel_state, NULL);
        errno = saved_errno;
    }
    return clog_long_list_fits(list, count);
}

/* Returns the keys that the thread's list stands for, or NULL if none can be kept. */
static uint64_t *take_over_last_list(const struct thread *thread, size_t count) {
    uint64_t edition = thread->writer.long_list.edition;
    if (last_list.run != thread->run->number || last_list.thread != thread->index ||
        last_list.edition + 1 != edition)
        last_list.keys.count = 0;
    int saved_errno = errno;
    bool has_room = ARRAY_RESERVE(last_list.keys, count);
    errno = saved_errno;
    if (!has_room)
        return NULL;
    for (size_t index = last_list.keys.count; index < count; index++)
        last_list.keys.items[index] = 0;
    last_list.keys.count = count;
    last_list.run = thread->run->number;
    last_list.thread = thread->index;
    last_list.edition = edition;
    return last_list.keys.items;
}

void unlist_awaited(uint64_t key, int index) {
    if ((size_t)index < last_list.keys.count && last_list.keys.items[index] == key)
        last_list.keys.items[index] = 0;
    else
        last_list.keys.count = 0;
}

/* Only a null handle or an active request keeps its meaning until we hear otherwise. */
static uint32_t list_changed(const struct clog_long_list *list, const struct saved_requests *saved,
                             uint64_t *kept) {
    uint32_t others = 0;
    for (int first = 0; first < saved->count; first += KEYS_COMPARED_AT_ONCE) {
        int left = saved->count - first;
        int count = left < KEYS_COMPARED_AT_ONCE ? left : KEYS_COMPARED_AT_ONCE;
        if (memcmp(kept + first, saved->keys + first, (size_t)count * sizeof *kept) == 0)
            continue;
        for (int index = first; index < first + count; index++) {
            uint64_t key = saved->keys[index];
            if (kept[index] == key)
                continue;
            struct request *request = awaited_at(saved, index, true, &others);
            *clog_long_list_at(list, (size_t)index) =
                request ? operation_of(request) : CLOG_NO_OPERATION;
            kept[index] = request || key == REQUEST_KEY(MPI_REQUEST_NULL) ? key : 0;
            if (request)
                request->is_listed = true;
        }
    }
    return others;
}

static inline uint64_t *list_stretch(uint64_t *out, const struct saved_requests *saved, int first,
                                     int end, bool takes_any, uint32_t *others) {
    for (int index = first; index < end; index++) {
        const struct request *request = awaited_at(saved, index, takes_any, others);
        if (request)
            *out++ = operation_of(request);
    }
    return out;
}

static uint32_t list_all(const struct clog_long_list *list, const struct saved_requests *saved,
                         bool takes_any) {
    uint32_t others = 0;
    for (int first = 0, count; first < saved->count; first += count) {
        int left = saved->count - first;
        count = left < CLOG_AWAITED_IN_A_PART ? left : CLOG_AWAITED_IN_A_PART;
        uint64_t *part = clog_long_list_at(list, (size_t)first);
        for (uint64_t *out = list_stretch(part, saved, first, first + count, takes_any, &others);
             out < part + count; out++)
            *out = CLOG_NO_OPERATION;
    }
    return others;
}

__attribute__((noinline, flatten)) static void
list_long(struct thread *thread, const struct saved_requests *saved, bool takes_any) {
    struct clog_slot *slot = thread->writer.buffer.slot;
    struct clog_long_list *list = &thread->writer.long_list;
    size_t count = (size_t)saved->count;
    if (!make_room(thread, count)) {
        slot->awaited_count = 0;
        slot->awaits_others = CLOG_AWAITS_UNKNOWN;
        return;
    }
    clog_long_list_renew(list, slot, count);
    uint64_t *kept = takes_any && !saved->copies ? take_over_last_list(thread, count) : NULL;
    slot->awaits_others = CLOG_AWAITS_LONG_LIST | (kept ? list_changed(list, saved, kept)
                                                        : list_all(list, saved, takes_any));
}

__attribute__((flatten)) void list_awaited(struct thread *thread,
                                           const struct saved_requests *saved, bool takes_any) {
    if (UNLIKELY(saved->count > CLOG_MOST_AWAITED)) {
        list_long(thread, saved, takes_any);
        return;
    }
    struct clog_slot *slot = thread->writer.buffer.slot;
    uint32_t others = 0;
    const uint64_t *end = list_stretch(slot->awaited, saved, 0, saved->count, takes_any, &others);
    slot->awaited_count = (uint32_t)(end - slot->awaited);
    slot->awaits_others = others;
}
