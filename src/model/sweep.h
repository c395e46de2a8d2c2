/* Shares out one thread's time among its states, which may nest or merely overlap. */
#ifndef MODEL_SWEEP_H
#define MODEL_SWEEP_H

#include "base/array.h"
#include "model/record.h"

enum { SWEEP_WHOLE = -1 };

struct sweep_state {
    int64_t end_ns;
    int64_t inside_ns; /* what folded polls are still owed, or SWEEP_WHOLE for any other state */
    uint32_t account;  /* states of one account count once in inclusive time */
    int64_t earliest_end_ns; /* of this state and those below it */
};

struct sweep {
    ARRAY_OF(struct sweep_state) open; /* in the order in which they began */
    int64_t now_ns;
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

/* amount * part / whole, rounded down, for part <= whole. */
static inline int64_t time_share(int64_t amount, int64_t part, int64_t whole) {
    return part == whole ? amount : (int64_t)((__int128_t)amount * part / whole);
}

#endif
