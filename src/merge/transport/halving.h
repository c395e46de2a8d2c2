/* Recursive halving: a team splits in two, each worker hands its partner what belongs to the other
 * half, and the halves go on alone. A worker thus has about log2(workers) partners. */
#pragma once

#include "merge/transport/worker.h"

struct halving {
    struct team lower, upper;
    bool is_upper;
    int to, from, also_from; /* the last two may be TRANSPORT_NOBODY */
};

/* With an odd team the last of the lower half has no partner, and only gives. */
static inline struct halving halving_of(struct team team, int worker) {
    struct team lower = {team.first, (team.count + 1) / 2};
    struct team upper = {team.first + lower.count, team.count / 2};
    bool is_upper = worker >= upper.first, is_odd = lower.count > upper.count;
    int partner = is_upper ? worker - lower.count : worker + lower.count;
    int odd_one = upper.first - 1, odd_receiver = upper.first + upper.count - 1;
    if (is_odd && worker == odd_one)
        return (struct halving){lower,           upper, is_upper, odd_receiver, TRANSPORT_NOBODY,
                                TRANSPORT_NOBODY};
    return (struct halving){
        lower,   upper,   is_upper,
        partner, partner, is_odd && worker == odd_receiver ? odd_one : TRANSPORT_NOBODY};
}

static inline struct team own_half(const struct halving *halving) {
    return halving->is_upper ? halving->upper : halving->lower;
}
