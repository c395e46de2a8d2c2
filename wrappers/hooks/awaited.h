/* Before a wait blocks, it lists its requests in the thread's slot of the spool. If it never
 * returns, `mpelog stuck` learns from that what it waits for. */
#pragma once

#include "saved_requests.h"

/* `takes_any` is for the waits that return with the first request that completes. */
void list_awaited(struct thread *thread, const struct saved_requests *saved, bool takes_any);

static inline void note_awaited(struct call *call, const struct saved_requests *saved,
                                bool takes_any) {
    call->signature.what |= CLOG_AWAITS;
    list_awaited(call->thread, saved, takes_any);
}

/* A request with `is_listed` has ended. `index` is its place in the array of the call that ended
 * it, or -1. */
void unlist_awaited(uint64_t key, int index);
