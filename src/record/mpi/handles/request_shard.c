#include "record/mpi/handles/request_shard.h"

#include <errno.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 16 };

struct request_shard request_shards[1 << REQUEST_SHARD_BITS];

static bool grow(struct request_shard *shard) {
    int saved_errno = errno;
    struct request_shard grown = {.capacity =
                                      shard->capacity ? shard->capacity * 2 : FIRST_CAPACITY};
    grown.places = calloc(grown.capacity, sizeof *grown.places);
    if (grown.places) {
        for (size_t index = 0; index < shard->capacity; index++)
            if (shard->places[index].key)
                *shard_probe(&grown, shard->places[index].key) = shard->places[index];
        free(shard->places);
        shard->places = grown.places;
        shard->capacity = grown.capacity;
    }
    errno = saved_errno;
    return grown.places;
}

struct request *shard_close_gap(struct request_shard *shard, struct request *hole) {
    size_t mask = shard->capacity - 1, hole_index = (size_t)(hole - shard->places);
    for (size_t index = (hole_index + 1) & mask; shard->places[index].key;
         index = (index + 1) & mask) {
        if (((index - shard_home(shard, shard->places[index].key)) & mask) >=
            ((index - hole_index) & mask)) {
            shard->places[hole_index] = shard->places[index];
            hole_index = index;
        }
    }
    return &shard->places[hole_index];
}

void shard_put(struct request_shard *shard, const struct request *request) {
    if (UNLIKELY(shard_is_full(shard)) && !grow(shard)) {
        run_count(CLOG_UNTRACKED);
        group_release(request->group);
        return;
    }
    struct request *place = shard_probe(shard, request->key);
    if (UNLIKELY(place->key))
        group_release(place->group);
    else
        shard->count++;
    *place = *request;
}

void shard_free(struct request_shard *shard) {
    int saved_errno = errno;
    free(shard->places);
    shard->places = NULL;
    shard->count = shard->capacity = 0;
    errno = saved_errno;
}
