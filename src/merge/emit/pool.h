/* The records of timelines that are too light for frames of their own. They are grouped into tiles
 * of neighbouring ranks; the workers of a tile cut it into slices of time, and each sorts and
 * frames one slice. */
#ifndef MERGE_EMIT_POOL_H
#define MERGE_EMIT_POOL_H

#include "merge/job.h"
#include "slog/frames/framer.h"

struct pool {
    struct job *job;
    uint32_t frame_records;
    uint64_t heavy_bytes; /* a timeline with a rank log this large has frames of its own */
    int32_t tile_ranks;
    struct team team;
    struct items records;
    struct bytes texts;
};

/* Collective, like pool_write. */
void pool_start(struct pool *pool, struct job *job, uint32_t frame_records);
void pool_add(struct pool *pool, const mpelog_record *record);
void pool_write(struct pool *pool, struct slog_framer *framer);

#endif
