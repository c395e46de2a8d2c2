#include "merge/emit/pool.h"

#include "merge/emit/slices.h"

/* A window of all ranks reads a frame of each tile, and one rank's view reads its whole tile.
 * This many tiles keep the first small and the second under 1% of the file. */
enum { MOST_TILES = 128, LOG_BYTES_PER_RECORD = 4 };

enum {
    POOL_TILE,
    POOL_START,
    POOL_TIMELINE,
    POOL_KIND,
    POOL_DEPTH,
    POOL_KEYS,
    POOL_LENGTH = POOL_KEYS,
    POOL_NAME,
    POOL_FLAGS,
    POOL_FIELDS,
    POOL_PEER,
    POOL_TAG,
    POOL_PEER_THREAD,
    POOL_COMM,
    POOL_BYTES,
    POOL_CALLS,
    POOL_INSIDE,
    POOL_POSTED,
    POOL_COMPLETED,
    POOL_VALUE,
    POOL_END_VALUE,
    POOL_SITE,
    POOL_WORDS
};

static int64_t job_sum(struct job *job, uint64_t own) {
    int64_t sum = (int64_t)own;
    tree_combine(&job->worker, everyone(&job->worker), &sum, sizeof sum, combine_sums);
    return sum;
}

void pool_start(struct pool *pool, struct job *job, uint32_t frame_records) {
    struct worker *worker = &job->worker;
    *pool = (struct pool){.job = job,
                          .frame_records = frame_records,
                          .records = items_empty(&worker->scratch, POOL_WORDS)};
    uint64_t least_tile_bytes = (uint64_t)frame_records * LOG_BYTES_PER_RECORD / 2;
    pool->heavy_bytes = (uint64_t)job_sum(job, job->log_bytes) / MOST_TILES;
    if (pool->heavy_bytes < least_tile_bytes)
        pool->heavy_bytes = least_tile_bytes;

    uint64_t light_bytes = 0;
    size_t position = 0;
    for (const struct timeline *each; (each = map_next(&job->timelines, &position, NULL));)
        light_bytes += each->log_bytes < pool->heavy_bytes ? each->log_bytes : 0;
    int64_t tiles = job_sum(job, light_bytes) / (int64_t)(least_tile_bytes + 1);
    tiles = tiles < 1 ? 1 : tiles > MOST_TILES ? MOST_TILES : tiles;
    pool->tile_ranks = (int32_t)((job->ranks + tiles - 1) / tiles);

    int team_size = (int)((int64_t)pool->tile_ranks * worker->count / job->ranks);
    team_size = team_size < 1 ? 1 : team_size;
    pool->team.first = worker->index / team_size * team_size;
    int left = worker->count - pool->team.first;
    pool->team.count = left < team_size ? left : team_size;
}

static int64_t tile_of(const struct pool *pool, int32_t rank) {
    if (pool->team.count > 1 || rank < pool->job->first_rank)
        return 0;
    return (rank - pool->job->first_rank) / pool->tile_ranks;
}

void pool_add(struct pool *pool, const mpelog_record *record) {
    int64_t words[POOL_WORDS] = {[POOL_TILE] = tile_of(pool, record->rank),
                                 [POOL_START] = record->start_ns,
                                 [POOL_TIMELINE] =
                                     (int64_t)record->rank * (INT64_C(1) << 32) + record->thread,
                                 [POOL_KIND] = record->kind,
                                 [POOL_DEPTH] = record->depth,
                                 [POOL_LENGTH] = record->end_ns - record->start_ns,
                                 [POOL_NAME] = record->name,
                                 [POOL_FLAGS] = record->flags,
                                 [POOL_FIELDS] = record->fields,
                                 [POOL_PEER] = record->peer,
                                 [POOL_TAG] = record->tag,
                                 [POOL_PEER_THREAD] = record->peer_thread,
                                 [POOL_COMM] = record->comm,
                                 [POOL_BYTES] = record->bytes,
                                 [POOL_CALLS] = (int64_t)record->calls,
                                 [POOL_INSIDE] = record->inside_ns,
                                 [POOL_POSTED] = record->posted_ns,
                                 [POOL_COMPLETED] = record->completed_ns,
                                 [POOL_VALUE] = record->value,
                                 [POOL_END_VALUE] = record->end_value,
                                 [POOL_SITE] = (int64_t)record->site};
    pool->texts.size = 0;
    if (*record->text || *record->end_text) {
        bytes_append(&pool->texts, record->text, strlen(record->text) + 1);
        bytes_append(&pool->texts, record->end_text, strlen(record->end_text) + 1);
    }
    if (pool->texts.failed)
        fail_memory(&pool->job->worker.error);
    else
        items_put(&pool->records, words, bytes_as_span(&pool->texts));
}

static mpelog_record record_of(const struct item *item) {
    const int64_t *words = item->words;
    const char *text = item->blob.size ? item->blob.data : "";
    return (mpelog_record){.start_ns = words[POOL_START],
                           .end_ns = words[POOL_START] + words[POOL_LENGTH],
                           .rank = (int32_t)(words[POOL_TIMELINE] >> 32),
                           .thread = (uint32_t)words[POOL_TIMELINE],
                           .kind = (uint32_t)words[POOL_KIND],
                           .name = (uint32_t)words[POOL_NAME],
                           .depth = (uint32_t)words[POOL_DEPTH],
                           .flags = (uint32_t)words[POOL_FLAGS],
                           .fields = (uint32_t)words[POOL_FIELDS],
                           .peer = (int32_t)words[POOL_PEER],
                           .tag = (int32_t)words[POOL_TAG],
                           .peer_thread = (uint32_t)words[POOL_PEER_THREAD],
                           .comm = words[POOL_COMM],
                           .bytes = words[POOL_BYTES],
                           .calls = (uint64_t)words[POOL_CALLS],
                           .inside_ns = words[POOL_INSIDE],
                           .posted_ns = words[POOL_POSTED],
                           .completed_ns = words[POOL_COMPLETED],
                           .value = words[POOL_VALUE],
                           .end_value = words[POOL_END_VALUE],
                           .site = (uint64_t)words[POOL_SITE],
                           .text = text,
                           .end_text = item->blob.size ? text + strlen(text) + 1 : ""};
}

void pool_write(struct pool *pool, struct slog_framer *framer) {
    struct worker *worker = &pool->job->worker;
    job_progress(pool->job, "sorting", 0);
    bytes_free(&pool->texts);
    struct sorter slice = sorter_empty(&worker->scratch, POOL_WORDS, POOL_KEYS);
    route_to_slices(worker, pool->team, pool->frame_records, &pool->records, &slice);
    sorter_finish(&slice);
    job_progress(pool->job, "sorting", 0.5);
    int64_t tile = 0;
    for (const struct item *item; !worker->error.failed && (item = sorter_next(&slice));) {
        if (item->words[POOL_TILE] != tile)
            slog_framer_end_tile(framer);
        tile = item->words[POOL_TILE];
        mpelog_record record = record_of(item);
        slog_framer_add(framer, &record);
        worker->items_handled++;
    }
    if (!worker->error.failed)
        slog_framer_end_tile(framer);
    sorter_free(&slice);
}
