#include "record/mpi/handles/requests.h"

#include <sched.h>

enum { OWN_SHARDS = 256 };

bool calls_are_concurrent;
uint64_t finished_send_key;

static atomic_bool is_shared;
static struct request_shard own_shards[OWN_SHARDS];
static atomic_uint own_shards_taken;
static _Thread_local struct request_shard *own_shard __attribute__((tls_model("initial-exec")));

static inline void lock(struct request_shard *shard) {
    while (calls_are_concurrent &&
           atomic_exchange_explicit(&shard->is_locked, true, memory_order_acquire))
        sched_yield();
}

static inline void unlock(struct request_shard *shard) {
    if (calls_are_concurrent)
        atomic_store_explicit(&shard->is_locked, false, memory_order_release);
}

static inline bool threads_keep_their_own(void) {
    return calls_are_concurrent && !atomic_load_explicit(&is_shared, memory_order_acquire);
}

/* Two threads have the same handle if MPI has given it to one while the other is on its way out of
 * the call that freed it. The later one stands. */
static void move_to_shared(struct request_shard *own) {
    for (size_t index = 0; index < own->capacity; index++) {
        const struct request *request = &own->places[index];
        if (!request->key)
            continue;
        const struct request *rival = shard_find(shard_of(request->key), request->key);
        if (rival && rival->posting.end > request->posting.end)
            group_release(request->group);
        else
            shard_put(shard_of(request->key), request);
    }
    shard_free(own);
}

void requests_share(void) {
    if (!threads_keep_their_own())
        return;
    for (size_t index = 0; index < OWN_SHARDS; index++)
        lock(&own_shards[index]);
    for (size_t index = 0; index < OWN_SHARDS; index++)
        move_to_shared(&own_shards[index]);
    atomic_store_explicit(&is_shared, true, memory_order_release);
    for (size_t index = 0; index < OWN_SHARDS; index++)
        unlock(&own_shards[index]);
}

__attribute__((noinline)) static bool take_own_shard(void) {
    unsigned index = own_shards_taken++;
    if (index < OWN_SHARDS)
        own_shard = &own_shards[index];
    else
        requests_share();
    return own_shard;
}

static inline struct request_shard *lock_shard_for(uint64_t key) {
    if (threads_keep_their_own() && (own_shard || take_own_shard())) {
        lock(own_shard);
        if (threads_keep_their_own())
            return own_shard;
        unlock(own_shard);
    }
    lock(shard_of(key));
    return shard_of(key);
}

/* Returns the request or NULL, and in either case a shard to unlock. */
static inline struct request *find_and_lock(uint64_t key, struct request_shard **shard) {
    for (;;) {
        *shard = lock_shard_for(key);
        struct request *place = shard_find(*shard, key);
        if (place || *shard == shard_of(key))
            return place;
        unlock(*shard);
        requests_share();
    }
}

void requests_put(const struct request *request) {
    struct request_shard *shard = lock_shard_for(request->key);
    shard_put(shard, request);
    unlock(shard);
}

void requests_note_cancel(uint64_t key) {
    struct request_shard *shard;
    struct request *place = find_and_lock(key, &shard);
    if (place)
        place->is_cancelled = true;
    unlock(shard);
}

bool requests_get(uint64_t key, struct request *request) {
    struct request_shard *shard;
    const struct request *place = find_and_lock(key, &shard);
    if (place)
        *request = *place;
    if (place && place->group)
        group_hold(place->group);
    unlock(shard);
    return place;
}

bool requests_take(uint64_t key, struct request *request) {
    struct request_shard *shard;
    struct request *place = find_and_lock(key, &shard);
    bool is_taken = place && place->is_active;
    if (is_taken) {
        *request = *place;
        place->is_active = place->is_listed = false;
        if (!place->is_persistent)
            shard_erase(shard, place);
        else if (place->group)
            group_hold(place->group);
    }
    unlock(shard);
    return is_taken;
}

static inline void retire(const struct request *copy, bool keeps_persistent) {
    struct request_shard *shard = lock_shard_for(copy->key);
    struct request *place = shard_find(shard, copy->key);
    if (place && place->posting.serial == copy->posting.serial &&
        place->posting.thread == copy->posting.thread) {
        place->is_active = false;
        if (!place->is_persistent || !keeps_persistent) {
            group_release(place->group);
            shard_erase(shard, place);
        }
    }
    unlock(shard);
}

void requests_retire(const struct request *copy) {
    retire(copy, true);
}

void requests_forget(const struct request *copy) {
    retire(copy, false);
}

bool requests_activate(uint64_t key, const struct clog_posting *posting,
                       struct clog_signature *signature) {
    struct request_shard *shard;
    struct request *place = find_and_lock(key, &shard);
    bool starts = place && (place->signature.what & CLOG_NUMBERED);
    if (starts) {
        place->posting = *posting;
        place->is_cancelled = false;
        place->is_active = true;
        *signature = place->signature;
    }
    unlock(shard);
    return starts;
}

bool requests_remove(uint64_t key, struct request *request) {
    struct request_shard *shard;
    struct request *place = find_and_lock(key, &shard);
    if (place) {
        *request = *place;
        shard_erase(shard, place);
    }
    unlock(shard);
    return place;
}

void requests_drain(void (*visit)(void *context, const struct request *request), void *context) {
    requests_share();
    for (struct request_shard *shard = request_shards;
         shard < request_shards + COUNT_OF(request_shards); shard++) {
        lock(shard);
        for (struct request *place = shard->places;
             shard->count && place < shard->places + shard->capacity; place++) {
            /* Erasing may move another request into this place. */
            while (place->key && place->is_active) {
                visit(context, place);
                place->is_active = false;
                if (!place->is_persistent) {
                    group_release(place->group);
                    shard_erase(shard, place);
                }
            }
        }
        unlock(shard);
    }
}

void find_finished_send_key(MPI_Comm comm) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    for (int index = 0; index < 2; index++)
        PMPI_Isend(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, comm, &requests[index]);
    finished_send_key = requests[0] == requests[1] ? REQUEST_KEY(requests[0]) : 0;
    PMPI_Waitall(2, requests, statuses);
}
