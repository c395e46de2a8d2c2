/* The names of regions, attributes, counters and samples, by which notes refer to them. */
#pragma once

#include "base/hash.h"
#include "record/runtime/run.h"

/* `family` is an enum mpelog_family. */
static inline uint64_t label_identity(uint32_t family, struct span text) {
    return hash_span(family, text);
}

static inline struct clog_definition label_definition(uint32_t family, struct span text) {
    return (struct clog_definition){
        .type = CLOG_DEFINE_LABEL,
        .numbers =
            {[LABEL_IDENTITY] = (int64_t)label_identity(family, text), [LABEL_FAMILY] = family},
        .texts = {[LABEL_TEXT] = text}};
}

/* Needs run_lock. Returns the identity. */
static inline uint64_t label_define_locked(struct run *run, uint32_t family, struct span text) {
    run_define_locked(run, label_definition(family, text));
    return label_identity(family, text);
}
