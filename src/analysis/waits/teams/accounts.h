/* The sums from which teams.c works: each thread's time in each parallel region. */
#pragma once

#include "analysis/symbols/openmp_stack.h"
#include "analysis/waits/stretches/stretches.h"

/* In a team, the rank's thread 0 has the first seat. The others get theirs as they appear. */
enum { MAIN_SEAT = 0 };

struct region_account {
    uint64_t site;              /* of its states, or in its body */
    uint64_t caller;            /* with samples: where thread 0 has started it, or 0 */
    ARRAY_OF(double) useful_ns; /* by seat */
    double length_ns, mpi_ns;   /* with states: on thread 0, and in MPI on all threads */
    double spin_ns;             /* with samples */
};

/* What either the samples or the states say of a rank. */
struct account {
    ARRAY_OF(struct region_account) regions;
    struct map numbers; /* of an index plus one */
    double main_mpi_ns; /* inside regions */
    double foreign_ns;  /* in regions that another thread than 0 has started */
};

struct member {
    bool is_seated;
    uint32_t seat;
    double sampled_ns;
    int64_t sampled_since_ns;
    /* The state that it is in, and up to when its time there is known not to be work. */
    uint32_t region;
    int64_t region_end_ns, idle_until_ns;
};

struct rank_accounts {
    struct account sampled, logged;
    ARRAY_OF(uint32_t) workers; /* the indices of their timelines, from the second seat on */
    uint32_t logged_threads;
    /* Of thread 0's samples: all in regions, those in no region's state, and serial work. */
    double parallel_ns, unlogged_ns, serial_ns;
    double samples, sampled_ns; /* of work in regions */
};

struct team_accounts {
    const struct stretches *stretches;
    bool has_states;                 /* until then, calls need not be handed in */
    struct rank_accounts *ranks;     /* by the index of a main timeline */
    ARRAY_OF(struct member) members; /* by the index of a timeline */
    struct map stacks;               /* of struct openmp_stack */
    struct map callers; /* of the site that starts a region, by the address of its "file:line" */
};

/* NULL if memory runs out. */
struct team_accounts *accounts_open(const struct stretches *stretches);
void accounts_take_sample(struct team_accounts *accounts, const struct timeline *timeline,
                          const mpelog_record *sample);
/* Takes OpenMP's states, and calls. */
void accounts_take_state(struct team_accounts *accounts, const struct timeline *timeline,
                         const mpelog_record *state);
struct openmp_stack accounts_stack(struct team_accounts *accounts, uint64_t stack);
void accounts_free(struct team_accounts *accounts);
