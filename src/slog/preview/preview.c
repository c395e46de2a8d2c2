#include "slog/preview/preview.h"

#include "slog/preview/levels.h"

#include <stdlib.h>

/* A row takes about four bytes, so these keep the preview to a few percent of the file. */
enum {
    LEAST_DETAILED_RECORDS = 1 << 19, /* fewer are quickly read themselves */
    JOB_BIN_RECORDS = 1024,
    GROUP_BIN_RECORDS = 256,
    FLOOR_BIN_RECORDS = 4096,
    MOST_JOB_BINS = 1024,
    MOST_GROUP_BINS = 2048,
    LEAST_GROUPS = 17
};

struct slog_preview {
    struct tower_rules rules;
    struct preview_store store;
};

/* The finest grain that gives the run no more bins than that. */
static uint32_t grain_for(const struct slog_preview_plan *plan, uint64_t bins, uint64_t most_bins) {
    bins = bins < 2 ? 2 : bins < most_bins ? bins : most_bins;
    uint32_t grain = 0;
    while (grain < LAYER_COARSEST_GRAIN &&
           (uint64_t)(((plan->end_ns - 1) >> 2 * grain) - (plan->start_ns >> 2 * grain)) >= bins)
        grain++;
    return grain;
}

static void choose_grains(struct preview_store *store, struct tower_rules *rules) {
    const struct slog_preview_plan *plan = &store->plan;
    uint64_t ranks = (uint64_t)time_max(plan->ranks, 1);
    store->top_grain = grain_for(plan, 2, 2);
    store->group_grains[MPELOG_SCOPE_JOB] = grain_for(
        plan, plan->job_bins ? plan->job_bins : plan->records / JOB_BIN_RECORDS, MOST_JOB_BINS);
    *rules = (struct tower_rules){
        .store = store,
        .has_thread_layers = plan->records >= LEAST_DETAILED_RECORDS,
        .floor_grain = grain_for(plan, plan->records / ranks / FLOOR_BIN_RECORDS, MOST_JOB_BINS),
        .feed_grain = store->group_grains[MPELOG_SCOPE_JOB],
        /* The more rows share a reader's budget, the sooner it needs the preview. */
        .split_records = ranks <= 4    ? 256
                         : ranks <= 16 ? 128
                                       : 64};
    for (uint32_t scope = MPELOG_SCOPE_JOB + 1; scope < MPELOG_SCOPE_THREAD; scope++) {
        uint64_t groups = (ranks - 1) / (uint64_t)scope_ranks(scope) + 1;
        store->group_grains[scope] =
            rules->has_thread_layers && groups >= LEAST_GROUPS
                ? grain_for(plan, plan->records / groups / GROUP_BIN_RECORDS, MOST_GROUP_BINS)
                : NO_GRAIN;
        rules->feed_grain = (uint32_t)time_min(rules->feed_grain, store->group_grains[scope]);
    }
    if (rules->has_thread_layers)
        rules->feed_grain = (uint32_t)time_min(rules->feed_grain, rules->floor_grain);
    rules->top_grain = rules->has_thread_layers ? store->top_grain : rules->feed_grain;
}

struct slog_preview *slog_preview_new(const struct slog_preview_plan *plan, struct slog_sink sink,
                                      struct error *error) {
    struct slog_preview *preview = calloc(1, sizeof *preview);
    if (!preview) {
        fail_memory(error);
        return NULL;
    }
    store_start(&preview->store, plan, sink, error);
    choose_grains(&preview->store, &preview->rules);
    return preview;
}

const struct tower_rules *slog_preview_rules(const struct slog_preview *preview) {
    return &preview->rules;
}

bool slog_preview_settle(struct slog_preview *preview, int32_t first, int32_t last) {
    store_settle(&preview->store, first, last);
    return !preview->store.error->failed;
}

void slog_preview_pack(struct slog_preview *preview, struct bytes *packed) {
    store_pack(&preview->store, packed);
}

bool slog_preview_unpack(struct slog_preview *preview, struct cursor packed) {
    store_unpack(&preview->store, packed);
    return !preview->store.error->failed;
}

bool slog_preview_finish(struct slog_preview *preview) {
    store_write(&preview->store);
    return !preview->store.error->failed;
}

void slog_preview_free(struct slog_preview *preview) {
    if (!preview)
        return;
    store_free(&preview->store);
    free(preview);
}
