/* What the parts of the analysis share.
 *
 * The first pass takes the records in order of their starts. Whatever a call waited for began
 * before the call ended, so a call is judged once the stream has passed its end. The same pass
 * replays the run, on two further clocks of each thread. The second pass follows the critical
 * path. */
#ifndef ANALYSIS_WAITS_STUDY_H
#define ANALYSIS_WAITS_STUDY_H

#include "analysis/lacks.h"
#include "analysis/waits/loss.h"
#include "analysis/waits/regions.h"
#include "analysis/waits/steps.h"

enum { KEPT_POLLS = 8, MOST_LINKS = 128, MOST_SEGMENTS = 2000, RECORDS_BETWEEN_REPORTS = 1 << 16 };

/* A wait that the log only suggests must be longer than this. */
enum { LEAST_PRESUMED_NS = 20000 };

#define SHARE_OF_FIRST_PASS 0.7

/* The newest link of the chain of work that led to a point: since its last wait ended, one strand
 * has gone on by itself. */
struct link {
    struct strand *strand;
    int64_t since_ns, waited_ns;
    uint64_t before; /* the serial number of the link that it waited for, or 0 */
    /* The rank that got most of the blame for that wait, and by how much it stood out. */
    struct strand *culprit;
    int64_t excess_ns;
};

/* A point on a strand, with the times that it has in the two replays. */
struct moment {
    int64_t at_ns, ideal_ns;
    double changed_ns;
    struct link link;
};

enum need_kind { NEEDS_SENDER, NEEDS_RECEIVER, NEEDS_MEMBERS, NEEDS_PROGRESS };

/* A partner's return to MPI between these times may free the waiter. */
struct progress {
    struct strand *waiter;
    int64_t from_ns, due_ns;
    enum pattern pattern;
};

/* Something that a call cannot end without. */
struct need {
    enum need_kind kind;
    struct moment partner; /* the start of the send, the posting of the receive, or a return */
    union {
        struct {
            int64_t posted_ns, comm;
            int32_t tag;
        } message;
        struct {
            struct strand *sender;
            int64_t due_ns;
        } posting;
        struct {
            struct meeting *meeting;
            int64_t place; /* of the member */
        } membership;
        struct progress progress;
        struct need *next_spare;
    };
};

struct due {
    int64_t at_ns;
    struct need *need;
};

typedef ARRAY_OF(struct due) agenda; /* a heap, earliest first */

/* A stretch of which `mpi_ns`, evenly spread, was inside MPI. */
struct piece {
    int64_t start_ns, end_ns, mpi_ns;
    int64_t gaps_ns; /* the part of that which lies between the polls of a tight loop */
};

/* A strand's sums, of which a top-level region gets the growth. */
struct usage {
    int64_t elapsed_ns, useful_ns, ideal_ns;
};

/* The call, or the loop of polls, that a thread was in when the log ended. */
struct unreturned {
    bool exists;
    uint32_t name, region, top_region;
    uint64_t site;
    int64_t since_ns;
    int64_t mpi_ns; /* inside the window */
};

enum life { UNBORN, ALIVE, FINISHED };

/* One thread. */
struct strand {
    int32_t rank;
    uint32_t thread, index;
    struct strand *main; /* thread 0 of its rank */
    enum life life;
    bool has_finalized, communicates;
    struct call call;
    struct moment now; /* stands at the start of an open call */
    int64_t born_ns, last_end_ns, useful_ns;
    agenda needs;          /* by the end of the call that has them */
    agenda duties;         /* what others may need it to drive on, by the time when that is over */
    int64_t away_since_ns; /* the end of its last call that drove MPI on */

    region_stack regions;
    uint64_t changes; /* that apply now */
    uint64_t met_changes;
    double factor;
    uint32_t top_region;
    struct usage at_top_region;
    struct map region_usage; /* by top-level region */
    uint32_t inner_region;
    int64_t useful_at_inner_region_ns;
    struct map region_work; /* of int64_t, by innermost region */

    /* The unsuccessful polls that came last, and room for the call after them. */
    struct piece polls[KEPT_POLLS + 1];
    int poll_count;
    bool last_poll_is_folded;
    uint32_t last_poll_name;
    int64_t last_poll_end_ns;
    struct unreturned unreturned;

    /* Only of a main strand, for its rank: */
    bool is_selected, has_init, is_unfinished;
    int32_t clock_owner;
    int64_t clock_error_ns;
    uint64_t rank_changes;
    struct strand *speaker; /* the strand that stands for the rank in the efficiency */
    agenda postings;        /* the receives that a send may be waiting for */
    int64_t excess_ns;      /* while a wait is blamed */
    bool is_suspect;
    int64_t caused_ns, path_ns;
    int64_t *own_ns;   /* by the column of an expense */
    double tracing_ns; /* an estimate, without the flushes */

    struct {
        int64_t start_ns, ns;
    } bin; /* of the critical path's overlay */
};

struct wait_sum {
    int64_t ns;
    uint64_t count;
};

struct size_class {
    uint64_t messages, bytes;
};

struct segment {
    const struct strand *strand;
    int64_t start_ns, end_ns;
};

struct critical_path {
    int64_t start_ns, end_ns, outside_ns;
    int64_t *call_ns;   /* by name */
    int64_t *region_ns; /* by innermost region */
    size_t region_count;
    ARRAY_OF(struct segment) segments;
    bool segments_are_exact;
};

/* What the log cannot tell, apart from the records that it lacks. */
struct doubts {
    int32_t unmeasured_clocks;
    bool communicates; /* some call does */
    bool is_imported, has_neighborhoods, has_rootless, has_commless, has_mismatches;
    bool has_pooled_waits;
    uint64_t unpaired_messages, hidden_needs;
    int64_t unclear_ns;       /* waits within the clock error */
    int64_t between_polls_ns; /* work that may have been waiting */
    int64_t largest_error_ns;
    int64_t skew_ns; /* the most by which a member left a collective before another came */
};

struct study {
    mpelog_file *log;
    const struct diagnosis_request *request;
    struct error *error;
    struct filter filter;
    int32_t ranks;
    uint32_t name_count;
    struct role *roles;     /* by name */
    uint32_t *name_regions; /* by name */
    struct regions regions;
    struct lacks lacks, lacks_of_selected;
    struct doubts doubts;

    struct strand **mains; /* by rank; may have NULLs */
    struct map others;     /* of pointers, by timeline_key */
    ARRAY_OF(struct strand *) strands;
    struct need *spare_needs;
    struct venues *venues;
    struct link *links; /* a ring */
    uint64_t link_count, link_mask;
    struct steps steps;

    int64_t from_ns, until_ns; /* of the run, once the first pass has ended */
    struct strand *last;       /* the one that ends it */
    bool is_cut_short;         /* some rank died or still runs, and has not come to MPI_Finalize */
    int64_t log_end_ns;
    int64_t last_progress_ns; /* the last time that any thread did more than poll */
    int64_t ideal_ns;
    double changed_ns;
    ARRAY_OF(struct loss) losses;
    struct map loss_numbers;
    struct map waiters, causers; /* of rank_part, by pair_key of the loss and the rank */
    struct map waits;            /* of wait_sum, by wait_key */
    size_t most_waits;
    struct expense *own_times; /* by name: time in a call that is not waiting */
    struct expense polling;
    int64_t *own_times_by_rank;
    uint64_t polls;
    struct size_class sizes[64]; /* by the number of bits */
    struct critical_path path;
};

static inline uint64_t pair_key(uint32_t first, uint32_t second) {
    return (uint64_t)first << 32 | second;
}

enum { RANK_BITS = 25, POOLED_RANKS = LIMIT_RANKS };

static inline uint64_t wait_key(enum pattern pattern, int32_t rank, int32_t caused_by) {
    return ((uint64_t)pattern << RANK_BITS | (uint64_t)rank) << RANK_BITS | (uint64_t)caused_by;
}

static inline int32_t key_rank(uint64_t key) {
    return (int32_t)(key % (1 << RANK_BITS));
}

/* Time outside the window counts for nothing. */
static inline int64_t clipped(const struct study *study, int64_t ns) {
    return time_max(time_min(ns, study->filter.until_ns), study->filter.from_ns);
}

/* study.c */
bool study_open(struct study *study);
void study_close(struct study *study);
struct strand *study_other_strand(struct study *study, int32_t rank, uint32_t thread);
/* Tells the caller how far a pass has come. False once the work has failed or is cancelled. */
bool study_goes_on(struct study *study, double done);
/* Adds to a map of int64_t. */
void study_add(struct study *study, struct map *sums, uint64_t key, int64_t ns);
uint32_t study_region_of(struct study *study, const mpelog_record *state);
/* Fails, as the change applies to nothing. */
bool study_refuse_change(struct study *study, size_t change);

/* NULL for a rank that has no log, and after a failure. */
static inline struct strand *study_strand(struct study *study, int32_t rank, uint32_t thread) {
    if (rank < 0 || rank >= study->ranks || !study->mains[rank])
        return NULL;
    return thread == 0 ? study->mains[rank] : study_other_strand(study, rank, thread);
}

/* How far the difference of two times on these strands may be off. */
static inline int64_t clock_error(const struct strand *one, const struct strand *other) {
    return one->main->clock_owner == other->main->clock_owner
               ? 0
               : one->main->clock_error_ns + other->main->clock_error_ns;
}

static inline void strand_work(struct strand *strand, int64_t ns) {
    strand->useful_ns += ns;
    strand->now.ideal_ns += ns;
    strand->now.changed_ns += (double)ns * strand->factor;
}

static inline int64_t strand_mpi_ns(const struct study *study, const struct strand *strand) {
    return clipped(study, strand->now.at_ns) - strand->born_ns - strand->useful_ns;
}

/* Whether it is in the call that ends then, or may be polling until then. */
static inline bool strand_awaits(const struct study *study, const struct strand *strand,
                                 int64_t due_ns) {
    return strand->call.end_ns == due_ns ||
           (strand->call.is_open ? study->roles[strand->call.name].is_poll
                                 : strand->poll_count > 0);
}

/* strands.c: the first pass. */
void follow_strands(struct study *study);
/* Where the strand would be at that time, if it waited for nothing more. */
struct moment strand_moment(const struct study *study, const struct strand *strand, int64_t at_ns);

void strand_use_region(struct study *study, struct strand *strand, uint32_t region,
                       struct usage usage);
/* Moves it to that time, and no further records move it on. */
void strand_finish(struct study *study, struct strand *strand, int64_t at_ns);

/* ending.c */
void end_run(struct study *study);

/* needs.c. A new need is NULL if memory runs out. */
struct need *need_new(struct study *study, enum need_kind kind);
void need_free(struct study *study, struct need *need);
/* Takes the need over. */
void agenda_add(struct study *study, agenda *agenda, int64_t at_ns, struct need *need);
struct need *agenda_take(agenda *agenda);
void agenda_free(struct study *study, agenda *agenda);

/* verdict.c. A call waits for these one after the other, so that no time counts twice. */
enum stage { FOR_SENDER, FOR_MEMBERS, FOR_STRAGGLER, FOR_RECEIVER, FOR_PROGRESS, STAGES };

struct verdict {
    const struct strand *strand;
    bool has_partners;
    unsigned stages; /* a bit for each that has a `latest` */
    struct moment latest[STAGES];
    enum pattern patterns[STAGES];
    /* The return to MPI that ended a partner's longest absence during the call. */
    int64_t away_ns;
    struct moment back;
    enum pattern back_pattern;
    /* The latest of them all, in the run and in each replay. */
    int64_t at_ns, ideal_ns;
    double changed_ns;
};

void verdict_depend(const struct study *study, struct verdict *verdict, enum stage stage,
                    enum pattern pattern, const struct moment *partner);
int64_t pieces_mpi_before(const struct piece *pieces, int count, int64_t ns);
/* Judges the strand's open call, and moves the strand to its end. */
void judge_call(struct study *study, struct strand *strand);

/* progress.c: waits for a partner that has started its part, but must be in MPI to drive it on. */
void progress_watch_message(struct study *study, struct strand *sender, struct strand *receiver,
                            const mpelog_record *message, int64_t sent_ns);
/* Takes the need over. */
void progress_add_duty(struct study *study, struct strand *strand, struct need *need,
                       int64_t now_ns, int64_t until_ns);
/* The strand starts a call, after a time in which it drove nothing on. */
void progress_return(struct study *study, struct strand *strand, int64_t now_ns);
void progress_offer(struct verdict *verdict, enum pattern pattern, const struct moment *back,
                    int64_t away_since_ns);
/* Comes after all that the call is known to need. */
void progress_judge(const struct study *study, struct verdict *verdict);

/* The start of the polls that led up to the open call, or of that call. */
static inline int64_t strand_stay_start(const struct strand *strand) {
    return strand->polls[0].start_ns;
}

/* meetings.c: lines up the members' calls of each collective. */
bool venues_open(struct study *study);
void venues_close(struct study *study);
void meeting_join(struct study *study, struct strand *strand, const mpelog_record *record);
void meeting_note_return(struct study *study, struct meeting *meeting, const struct moment *back,
                         int64_t away_since_ns);
void meeting_release(struct study *study, struct meeting *meeting);

/* meeting_needs.c: whom a member's call waited for. */
void meeting_judge(struct study *study, struct verdict *verdict, const struct need *need);

/* blame.c */
struct wait {
    enum pattern pattern;
    struct strand *strand;
    const struct link *cause;
    int64_t whole_ns, from_ns, until_ns; /* whatever the window, as causes may lie before it */
    int64_t ns;                          /* the part in the window */
    bool holds_up;                       /* the strand could not have gone on earlier */
    bool is_out_of_order, is_stalled;
    int64_t avoidable_ns; /* by receiving in another order */
    struct presumed presumed;
};

/* Adds it to the sums, finds its root causes, and extends the strand's chain. */
void book_wait(struct study *study, const struct wait *wait);

/* expenses.c. Adds `ns` of the strand's open call, which is `seen` in the window. */
void expense_add(struct expense *expense, const struct strand *strand, const struct piece *seen,
                 int64_t ns);

/* pairs.c: the sums by pattern, rank and the rank that it waited for. */
void pairs_add(struct study *study, enum pattern pattern, const struct wait *wait);

/* path.c: the second pass. */
void follow_critical_path(struct study *study);

#endif
