/* What the parts of the walk share. */
#ifndef MERGE_SCAN_WALKER_H
#define MERGE_SCAN_WALKER_H

#include "merge/scan/doubts.h"
#include "merge/scan/walk.h"

#include <stdlib.h>

/* What can end a state: the return of a call, an event number, or the end of a label. */
enum { ENDS_BY_RETURN = 0 };
#define ENDS_BY_NUMBER(number) (UINT64_C(1) << 32 | (uint32_t)(number))
#define ENDS_BY_LABEL(identity) (UINT64_C(1) << 63 | (identity))

struct open_state {
    uint64_t serial;
    uint64_t ender;
    bool is_hidden;
    uint32_t flags;
    struct stamp start;
    uint32_t name;
    bool has_ended;    /* below the top, where it stays until the list is tidied */
    uint32_t previous; /* once it is indexed: the place, plus one, of the last with its ender */
};

struct walker {
    struct job *job;
    const struct walk_visitor *visitor;
    void *context;
    int64_t *warnings;
    int64_t uncounted[WARNINGS];

    struct rank_log *log;
    int file;
    struct map roles;
    struct stamper stamper;

    uint32_t thread;
    struct doubts doubts;
    int64_t latest_ns;
    ARRAY_OF(struct open_state) open; /* the last has not ended */
    /* Made once an end is not for the last state: the place, plus one, of the latest by ender. */
    struct map open_places;
    size_t indexed_states, ended_states;
    uint32_t depth;
    struct last_call call;
    struct meaning last_entered;
    uint64_t last_entered_serial;
    /* Runs of polls of different functions overlap. */
    int64_t poll_start_ns, poll_ends[CLOG_POLL_RUNS];

    struct bytes block, text;
    struct clog_decoder decoder;
    struct meaning meanings[CLOG_ENTRIES];
};

static inline struct stamp map_tick(struct walker *walker, uint64_t tick) {
    return stamper_map(&walker->stamper, tick);
}

static inline struct stamp stamp_after(struct walker *walker, uint64_t tick, int64_t earlier_ns) {
    struct stamp stamp = map_tick(walker, tick);
    if (stamp.ns <= earlier_ns)
        stamp.ns = earlier_ns + 1;
    if (stamp.ns > walker->latest_ns)
        walker->latest_ns = stamp.ns;
    if (UNLIKELY(repair_flag(stamp)) && walker->visitor->counts_warnings) {
        walker->log->repaired_times++;
        walker->log->largest_repair_ns =
            time_max(walker->log->largest_repair_ns, llabs(stamp.mapped_ns - stamp.measured_ns));
    }
    return stamp;
}

static inline struct stamp next_stamp(struct walker *walker, uint64_t tick) {
    return stamp_after(walker, tick, walker->latest_ns);
}

static inline mpelog_record blank_record(const struct walker *walker, enum mpelog_kind kind) {
    return (mpelog_record){.rank = walker->log->rank,
                           .thread = walker->thread,
                           .kind = kind,
                           .calls = 1,
                           .text = "",
                           .end_text = ""};
}

void renew_meaning(struct walker *walker, unsigned entry);

static inline struct meaning *meaning_of(struct walker *walker, const struct clog_record *record) {
    if (UNLIKELY(walker->meanings[record->entry].version !=
                 walker->decoder.entry_versions[record->entry]))
        renew_meaning(walker, record->entry);
    return &walker->meanings[record->entry];
}

static inline void visit_start(struct walker *walker, const struct meaning *send, uint64_t serial) {
    if ((send->traits & CLOG_SENDS) && walker->call.is_known && walker->visitor->send)
        walker->visitor->send(walker->context, send, serial, &walker->call,
                              doubts_at(&walker->doubts, walker->call.start.mapped_ns));
    if (walker->visitor->post && (send->traits & (CLOG_POSTS | CLOG_REQUEST)) &&
        walker->call.is_known)
        walker->visitor->post(walker->context, send, serial, &walker->call);
}

/* walk_calls.c */
void walk_records(struct walker *walker, struct cursor block);

/* walk_marks.c */
void begin_state(struct walker *walker, mpelog_record *state, struct open_state open);
/* Takes out the latest state that the end fits. States above it stay open: they overlap it. */
bool take_open(struct walker *walker, uint64_t ender, struct open_state *taken);
void walk_event(struct walker *walker, const struct clog_record *event);
void walk_note(struct walker *walker, const struct clog_record *note);

#endif
