/* The table of outstanding requests and of messages that a probe has matched.
 *
 * Under MPI_THREAD_MULTIPLE each thread has a shard to itself, which stays in its core's cache,
 * until one asks for a request that it did not make. From then on all share the shards, by key,
 * each with a lock. At lower levels the program keeps MPI calls apart, and no lock is taken. */
#pragma once

#include "record/mpi/handles/request_shard.h"

extern bool calls_are_concurrent __attribute__((visibility("hidden")));
/* What MPI returns for every send that finishes at once. Those need no place in the table. */
extern uint64_t finished_send_key __attribute__((visibility("hidden")));

/* Sets it, by sends to nobody on any communicator. */
void find_finished_send_key(MPI_Comm comm);

/* Ends the threads' own shards. Only `posting.end` tells which of those is right about a handle, so
 * call it first where MPI gave out the handle after that time, or may have freed one unseen. */
void requests_share(void);

/* Replaces what the key stood for. The table takes over the request's share of its group. */
void requests_put(const struct request *request);

/* The same for a request that has just been started. It is written straight into its place, as
 * copying a struct that was just put together stalls the processor. */
static inline void requests_start(uint64_t key, struct clog_signature signature,
                                  struct clog_posting posting, struct group *group) {
    struct request_shard *shard = shard_of(key);
    struct request *place =
        calls_are_concurrent || shard_is_full(shard) ? NULL : shard_probe(shard, key);
    struct request spare;
    if (UNLIKELY(!place || place->key))
        place = &spare;
    place->key = key;
    clog_set_signature(&place->signature, signature);
    place->posting = posting;
    place->group = group;
    place->is_persistent = place->is_cancelled = place->is_combined = place->also_sends = false;
    place->is_listed = false;
    place->is_active = true;
    if (UNLIKELY(place == &spare))
        requests_put(&spare);
    else
        shard->count++;
}

void requests_note_cancel(uint64_t key);
/* Copies the request, with a share of its group. */
bool requests_get(uint64_t key, struct request *request);
/* The request in its place, or NULL. Not for concurrent calls. */
static inline struct request *requests_peek(uint64_t key) {
    return shard_find(shard_of(key), key);
}

/* Takes an active request out of the table, or makes it inactive if it is persistent. The copy has
 * a share of the group. */
bool requests_take(uint64_t key, struct request *request);
/* The same for a copy that was made earlier, while the handle could not yet be another's. */
void requests_retire(const struct request *copy);
/* The same, but a persistent request leaves the table too. */
void requests_forget(const struct request *copy);
/* Records the new start of a persistent request, and tells what it does. False if nothing. */
bool requests_activate(uint64_t key, const struct clog_posting *posting,
                       struct clog_signature *signature);
/* Takes any request out of the table, with its share of the group. */
bool requests_remove(uint64_t key, struct request *request);
/* Hands each active request to `visit`, and retires it. */
void requests_drain(void (*visit)(void *context, const struct request *request), void *context);
