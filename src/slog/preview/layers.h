/* The layers of the preview. Each has a scope, which tells whether its rows add up one thread, a
 * group of ranks or the whole job, and a grain: its bins are 4^grain ns long. */
#pragma once

#include "mpelog.h"

#include <stdbool.h>

enum {
    LAYER_GRAINS = 32,
    LAYER_COARSEST_GRAIN = 30,
    LAYER_SCOPES = MPELOG_SCOPE_THREAD_FINEST + 1,
    LAYER_COUNT = LAYER_SCOPES * LAYER_GRAINS
};

/* It is the scale of the layer's sections. */
static inline uint8_t layer_of(uint32_t scope, uint32_t grain) {
    return (uint8_t)(scope * LAYER_GRAINS + grain);
}

static inline int64_t grain_width(uint32_t grain) {
    return INT64_C(1) << 2 * grain;
}

static inline bool is_thread_scope(uint32_t scope) {
    return scope >= MPELOG_SCOPE_THREAD;
}

/* The ranks in a group, which starts at a multiple of that. */
static inline int32_t scope_ranks(uint32_t scope) {
    return scope == MPELOG_SCOPE_JOB ? 1 << 24 : is_thread_scope(scope) ? 1 : 4 << 2 * scope;
}
