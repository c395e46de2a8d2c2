#include "clog/long_list.h"

#include <stdlib.h>

void clog_long_list_grow(struct clog_long_list *list, struct clog_spool *spool, uint32_t thread,
                         size_t count) {
    struct error ignored = {0};
    while (!list->is_refused && !clog_long_list_fits(list, count)) {
        list->is_refused = !ARRAY_RESERVE(list->parts, list->parts.count + 1) ||
                           !clog_spool_take_buffer(spool, CLOG_AWAITED_BY | thread,
                                                   &list->parts.items[list->parts.count], &ignored);
        list->parts.count += !list->is_refused;
    }
}

void clog_long_list_free(struct clog_long_list *list, struct clog_spool *spool) {
    for (size_t index = 0; index < list->parts.count; index++)
        clog_spool_return_buffer(spool, list->parts.items[index], true);
    free(list->parts.items);
    *list = (struct clog_long_list){0};
}

void clog_long_list_renew(struct clog_long_list *list, struct clog_slot *slot, size_t count) {
    slot->awaited_count = 0;
    slot->long_list.edition = ++list->edition;
    slot->long_list.count = count;
    for (struct clog_buffer *part = list->parts.items; count > 0; part++) {
        size_t held = count < CLOG_AWAITED_IN_A_PART ? count : CLOG_AWAITED_IN_A_PART;
        atomic_store_explicit(&part->slot->position,
                              list->edition << CLOG_POSITION_BITS | held * sizeof(uint64_t),
                              memory_order_relaxed);
        count -= held;
    }
    atomic_thread_fence(memory_order_release);
}
