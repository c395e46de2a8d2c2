/* The requests that a thread waits for, where they are too many for the head of its slot. They go
 * into further slots of the live file, so they outlive the process and add nothing to the log. */
#pragma once

#include "clog/spool.h"

enum { CLOG_AWAITED_IN_A_PART = CLOG_SLOT_CAPACITY / sizeof(uint64_t) };

struct clog_long_list {
    ARRAY_OF(struct clog_buffer) parts;
    uint64_t edition;
    bool is_refused; /* the spool had no room, and is not asked again */
};

static inline bool clog_long_list_fits(const struct clog_long_list *list, size_t count) {
    return count <= list->parts.count * CLOG_AWAITED_IN_A_PART;
}

static inline uint64_t *clog_long_list_at(const struct clog_long_list *list, size_t index) {
    return (uint64_t *)(list->parts.items[index / CLOG_AWAITED_IN_A_PART].slot + 1) +
           index % CLOG_AWAITED_IN_A_PART;
}

/* The caller serialises these two, as it does the spool's buffers. */
void clog_long_list_grow(struct clog_long_list *list, struct clog_spool *spool, uint32_t thread,
                         size_t count);
void clog_long_list_free(struct clog_long_list *list, struct clog_spool *spool);

/* Makes `slot` refer to the first `count` entries. Call it before any is changed. */
void clog_long_list_renew(struct clog_long_list *list, struct clog_slot *slot, size_t count);
