/* One part of the table of requests: open addressing with linear probing, written out because it is
 * on the path of each request. */
#pragma once

#include "record/mpi/handles/groups.h"

#define REQUEST_KEY(request) (HANDLE_BITS(request) | 1)
#define MESSAGE_KEY(message) (HANDLE_BITS(message) | 2)

struct request {
    uint64_t key; /* 0 in a free place */
    /* Its traits tell a send, a receive and anything else apart. */
    struct clog_signature signature;
    struct clog_posting posting;
    struct group *group; /* held for a receive from any source, to translate its rank */
    bool is_persistent;
    bool is_combined; /* by MPI_Isendrecv, even if one half has no partner */
    bool is_listed;   /* a long list of awaited requests must hear when it ends */
    bool also_sends;  /* the send has the serial before the receive's */
    bool is_active, is_cancelled;
};

enum { REQUEST_SHARD_BITS = 6 };

struct request_shard {
    _Alignas(64) atomic_bool is_locked;
    size_t count, capacity;
    struct request *places;
};

extern struct request_shard request_shards[1 << REQUEST_SHARD_BITS]
    __attribute__((visibility("hidden")));

static inline uint64_t mix_key(uint64_t key) {
    return key * 0x9e3779b97f4a7c15U;
}

static inline struct request_shard *shard_of(uint64_t key) {
    return &request_shards[mix_key(key) >> (64 - REQUEST_SHARD_BITS)];
}

static inline size_t shard_home(const struct request_shard *shard, uint64_t key) {
    return (mix_key(key) >> (32 - REQUEST_SHARD_BITS)) & (shard->capacity - 1);
}

static inline bool shard_is_full(const struct request_shard *shard) {
    return shard->count * 4 >= shard->capacity * 3;
}

/* Returns the key's place, or the free one where it belongs. */
static inline struct request *shard_probe(const struct request_shard *shard, uint64_t key) {
    size_t index = shard_home(shard, key);
    while (UNLIKELY(shard->places[index].key != key && shard->places[index].key))
        index = (index + 1) & (shard->capacity - 1);
    return &shard->places[index];
}

static inline struct request *shard_find(const struct request_shard *shard, uint64_t key) {
    struct request *place = shard->count ? shard_probe(shard, key) : NULL;
    return place && place->key ? place : NULL;
}

/* Replaces what the key stood for. If memory has run out, the request is counted as untracked. */
void shard_put(struct request_shard *shard, const struct request *request);
/* Leaves it empty, and its lock as it is. */
void shard_free(struct request_shard *shard);

/* Moves later requests into the hole, and returns the place that is then left over. */
struct request *shard_close_gap(struct request_shard *shard, struct request *hole);

static inline void shard_erase(struct request_shard *shard, struct request *place) {
    if (--shard->count > 0)
        place = shard_close_gap(shard, place);
    place->key = 0;
}
