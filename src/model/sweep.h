/* Shares out one thread's time among its states, which may nest or merely overlap. */
#ifndef MODEL_SWEEP_H
#define MODEL_SWEEP_H

#include "base/map.h"
#include "model/ends.h"
#include "model/record.h"

enum { SWEEP_WHOLE = -1 };

struct sweep_state {
    int64_t end_ns;
    int64_t inside_ns; /* what folded polls are still owed, or SWEEP_WHOLE for any other state */
    uint32_t account;  /* states of one account count once in inclusive time */
    /* Of this state and those below it: */
    int64_t earliest_end_ns;
    uint64_t account_bits;
};

/* Starts as zeros. */
struct sweep {
    ARRAY_OF(struct sweep_state) open; /* in the order in which they began */
    int64_t now_ns;
    /* States that a later whole one outlasts get no more time, so only their ends are kept. */
    state_ends outlasted;
    /* By account, the latest end of the whole states that have had another begun inside them. */
    struct map parent_ends;
};

/* `ns` of the stretch from `from_ns` to `until_ns`, evenly spread, is one account's own. */
struct creditor {
    void (*give)(void *context, uint32_t account, int64_t from_ns, int64_t until_ns, int64_t ns);
    void *context;
};

/* Gives out the exclusive time before `until_ns`, and drops the states that have ended by then. */
void sweep_advance(struct sweep *sweep, int64_t until_ns, struct creditor creditor);
/* Opens a state where the sweep stands. Returns its inclusive time, or -1 if memory runs out. */
int64_t sweep_begin(struct sweep *sweep, uint32_t account, int64_t end_ns, int64_t inside_ns);

void sweep_free(struct sweep *sweep);

static inline size_t sweep_depth(const struct sweep *sweep) {
    return sweep->open.count + sweep->outlasted.count;
}

static inline uint64_t sweep_account_bit(uint32_t account) {
    return UINT64_C(1) << account % 64;
}

/* The usual step, in which a whole state follows the top one inside the same parent. If that is
 * the case it does what the two functions above would, and all the state's time is inclusive. */
static inline bool sweep_follow(struct sweep *sweep, uint32_t account, int64_t start_ns,
                                int64_t end_ns, struct creditor creditor) {
    static const struct sweep_state nothing = {.inside_ns = SWEEP_WHOLE,
                                               .earliest_end_ns = INT64_MAX};
    if (sweep->open.count == 0 || sweep->outlasted.count)
        return false;
    struct sweep_state *top = &sweep->open.items[sweep->open.count - 1];
    const struct sweep_state *parent = sweep->open.count > 1 ? top - 1 : &nothing;
    if (top->end_ns > start_ns || parent->earliest_end_ns < end_ns ||
        (top->inside_ns & parent->inside_ns) != SWEEP_WHOLE ||
        parent->account_bits & sweep_account_bit(account))
        return false;
    creditor.give(creditor.context, top->account, sweep->now_ns, top->end_ns,
                  top->end_ns - sweep->now_ns);
    if (parent != &nothing && top->end_ns < start_ns)
        creditor.give(creditor.context, parent->account, top->end_ns, start_ns,
                      start_ns - top->end_ns);
    sweep->now_ns = start_ns;
    top->end_ns = top->earliest_end_ns = end_ns;
    top->account = account;
    top->account_bits = parent->account_bits | sweep_account_bit(account);
    return true;
}

/* amount * part / whole, rounded down, for part <= whole. */
static inline int64_t time_share(int64_t amount, int64_t part, int64_t whole) {
    return part == whole ? amount : (int64_t)((__int128_t)amount * part / whole);
}

/* A window's part of the time inside folded polls, which is taken to be evenly spread. */
static inline int64_t inside_between(int64_t start_ns, int64_t end_ns, int64_t inside_ns,
                                     int64_t from_ns, int64_t until_ns) {
    int64_t length = end_ns - start_ns, inside = time_min(time_max(inside_ns, 0), length);
    return time_share(inside, until_ns - start_ns, length) -
           time_share(inside, from_ns - start_ns, length);
}

#endif
