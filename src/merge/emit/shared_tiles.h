/* The records of timelines that are too light for frames of their own. They are grouped into tiles
 * of neighbouring ranks; the workers of a tile cut it into slices of time, and each sorts and
 * frames one slice. */
#pragma once

#include "merge/load/rank_logs.h"
#include "merge/transport/worker.h"
#include "slog/builder.h"

struct shared_tiles {
    struct worker *worker;
    int32_t first_rank;
    uint32_t frame_records;
    uint64_t heavy_bytes; /* a timeline with a rank log this large has frames of its own */
    int32_t tile_ranks;
    struct team team;
    struct items records;
    struct bytes texts;
};

/* Collective, like shared_tiles_write. */
void shared_tiles_start(struct shared_tiles *tiles, struct worker *worker,
                        const struct rank_logs *logs, uint32_t frame_records);
void shared_tiles_add(struct shared_tiles *tiles, const mpelog_record *record);
void shared_tiles_write(struct shared_tiles *tiles, struct slog_builder *builder);
