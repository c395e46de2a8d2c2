#include "clog/awaited.h"

#include "clog/reader.h"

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

struct list_reader {
    const struct clog_slot *slot;
    void (*visit)(void *context, uint64_t operation);
    void *context;
    uint64_t count;
};

/* A part of another edition is left from an earlier call, or the thread has moved on. */
static bool read_part(void *context, const struct clog_found *found) {
    struct list_reader *reader = context;
    if (!found->slot)
        return false;
    if (found->stream != (CLOG_AWAITED_BY | reader->slot->stream) ||
        found->sequence != reader->slot->long_list.edition)
        return true;
    for (size_t index = 0; index < found->live.size / sizeof(uint64_t); index++) {
        uint64_t operation;
        memcpy(&operation, found->live.data + index * sizeof operation, sizeof operation);
        if (operation != CLOG_NO_OPERATION)
            reader->visit(reader->context, operation);
        reader->count++;
    }
    return true;
}

bool clog_visit_awaited(const char *directory, const struct clog_slot *slot,
                        void (*visit)(void *context, uint64_t operation), void *context) {
    bool is_whole = !(slot->awaits_others & CLOG_AWAITS_UNKNOWN);
    if (!(slot->awaits_others & CLOG_AWAITS_LONG_LIST)) {
        for (uint32_t index = 0; index < slot->awaited_count && index < CLOG_MOST_AWAITED; index++)
            visit(context, slot->awaited[index]);
        return is_whole;
    }
    struct list_reader reader = {slot, visit, context, 0};
    struct clog_survey survey;
    struct error ignored = {0};
    clog_survey(directory, slot->rank, true, read_part, &reader, &survey, &ignored);
    return is_whole && reader.count == slot->long_list.count;
}
