/* What one worker knows of the run while it goes through the stages, and the stages in order. */
#ifndef MERGE_JOB_H
#define MERGE_JOB_H

#include "base/hash.h"
#include "clock/fit.h"
#include "clock/lift.h"
#include "clog/reader.h"
#include "merge/load/catalog.h"
#include "merge/load/comms.h"
#include "merge/load/descriptions.h"
#include "merge/merge.h"
#include "merge/transport/route.h"
#include "merge/warnings.h"
#include "model/record.h"
#include "slog/tables/summary.h"
#include "slog/writer.h"

struct rank_log {
    int32_t rank;
    const char *directory; /* NULL if the log is missing */
    bool is_finished, is_running, uses_counter;
    bool has_losses; /* torn blocks or dropped records */
    bool has_lost_finish, has_dropped_records, has_unlogged_threads, is_resumed;
    uint64_t lost_blocks, dropped_from;
    uint32_t named_losses, thread_count;
    uint32_t selection; /* enum mpelog_selection */
    bool was_paused;
    bool is_adrift; /* it ran alone on another host, and only the wall clock places it */
    bool is_threaded, has_seen_all_threads;
    int64_t process_id, first_tick, finish_tick, realtime_offset_ns;
    char *host, *program, *mpi, *job_array;
    /* For each function, the index of its name. Ranks with equal lists share one. */
    uint32_t *functions;
    size_t function_count;
    bool owns_functions;
    struct map descriptions;
    struct map blind_receives; /* the earliest posting tick, by blind_key */
    ARRAY_OF(struct clock_sample) samples;
    struct clock_fit clock;
    struct line refinement; /* from the measured time to one that fits the messages; may be empty */
    struct lift lift;
    int64_t last_ns, open_end_ns;
    uint64_t repaired_times;
    int64_t largest_repair_ns;
};

static inline uint64_t blind_key(uint64_t comm, int32_t peer, int32_t tag) {
    return hash_word(comm, clog_where(peer, tag));
}

/* False if memory runs out. */
bool add_blind_receive(struct rank_log *log, uint64_t key, int64_t tick);

static inline void move_clock(struct rank_log *log, int64_t ns) {
    for (size_t index = 0; index < log->clock.line.knots.count; index++)
        log->clock.line.knots.items[index].to =
            wrapping_add(log->clock.line.knots.items[index].to, ns);
    log->clock.offset_ns = wrapping_subtract(log->clock.offset_ns, ns);
}

/* A rank whose log may have postings that nothing settles. */
static inline bool is_cut_short(const struct rank_log *log) {
    return log->directory && (!log->is_finished || log->has_losses);
}

struct timeline {
    int64_t system_id;
    uint64_t log_bytes;
    bool is_alive;
    struct clog_slot *waiting; /* the head of its slot, if the call in progress has requests */
};

static inline int64_t timeline_word(int32_t rank, uint32_t thread) {
    return (int64_t)timeline_key(rank, thread);
}

/* The words of the items that the stages hand on. First, a block of a thread. A block that was
 * still in its buffer has its records as the item's bytes. */
enum {
    BLOCK_TIMELINE,
    BLOCK_SEQUENCE,
    BLOCK_IS_LIVE,
    BLOCK_OFFSET,
    BLOCK_SIZE,
    BLOCK_CRC,
    BLOCK_WORDS
};

static inline struct clog_found found_in_file(const struct item *block) {
    return (struct clog_found){.offset = (uint64_t)block->words[BLOCK_OFFSET],
                               .size = (uint32_t)block->words[BLOCK_SIZE],
                               .crc = (uint32_t)block->words[BLOCK_CRC]};
}

/* One end of a message. Both sort by channel, then in the order of sending or of posting. */
enum {
    END_SENDER,
    END_RECEIVER,
    END_COMM,
    END_LANE_AND_TAG,
    CHANNEL_KEYS,
    END_POSTED = CHANNEL_KEYS, /* the start of the call that sent or posted */
    END_THREAD,
    END_SERIAL, /* doubled and odd; a send's withdrawal is even, so that it comes just before */
    END_KEYS,
    END_CALL_LENGTH = END_KEYS,
    END_TRAITS,
    END_DELAY, /* from END_POSTED until the message starts, or ends */
    SEND_WORDS,
    RECEIVE_LIFT = SEND_WORDS, /* how far its end has been moved */
    RECEIVE_THREAD,
    RECEIVE_BYTES,
    RECEIVE_CLOCK, /* the rank whose clock the receiver shares */
    RECEIVE_WORDS
};
/* END_TRAITS holds enum mpelog_flag, and these. */
enum {
    END_IS_HIDDEN = 1 << 16,
    END_IS_WITHDRAWN = 1 << 17,
    END_FOLLOWS_LOSS = 1 << 18, /* a block before it is lost */
    END_LOG_IS_CUT = 1 << 19,   /* its log lacks something, so its channel's count proves nothing */
    END_NEEDS_BALANCE = 1 << 20, /* in doubt unless its channel has as many sends as receives */
    END_FLAGS = END_IS_HIDDEN - 1
};

/* What became of a numbered record. The key is its serial times OUTCOMES, plus the outcome. */
enum { OUTCOME_ENDED, OUTCOME_COMPLETED, OUTCOME_MATCHED, OUTCOMES };
enum {
    RESULT_TIMELINE,
    RESULT_KEY,
    RESULT_TIME,
    RESULT_TRAITS,
    RESULT_DETAIL,
    RESULT_THREAD,
    RESULT_WORDS
};

/* A receive that ends before its send starts: the rank, the time, and the lift that it needs. */
enum { PEAK_RANK, PEAK_AT, PEAK_HEIGHT, PEAK_WORDS };

struct job {
    struct worker worker;
    const struct merge_request *request;
    int32_t ranks, first_rank, rank_count;
    struct rank_log *logs;
    struct map timelines;
    struct names names;
    struct comms comms;
    struct catalog catalog;
    struct map shared_descriptions;
    uint64_t log_bytes;
    uint64_t walked_records; /* of the rank logs, in the last walk */
    bool counts_channels;    /* some rank's log may lack ends of messages; see recount.c */
    int64_t origin_ns, end_ns;
    int64_t read_at_realtime_ns;
    struct items lost_receives;             /* see pending.c */
    struct map clock_bounds, clock_anchors; /* see align.c */
    enum alignment { ALIGN_OFFSETS, ALIGN_DRIFTS, ALIGN_WANDER, ALIGNED } alignment;
    int64_t window_ns;

    struct items blocks, unmatched_receives;
    struct router receives, peaks;
    struct sorter sends, results;
    struct peak *mapped_peaks;
    size_t mapped_peak_count;

    struct slog_writer *writer; /* worker 0's */
    struct tape sections;       /* the others' */
    struct slog_sink sink;
    struct slog_summary *summary;
    int64_t warnings[WARNINGS];
    int64_t named_losses, named_lost_blocks; /* see losses.c */
    int64_t kind_counts[MPELOG_COUNTER + 1], thread_count;

    const char *stage;
    double stage_fraction;
};

static inline struct rank_log *job_log(const struct job *job, int32_t rank) {
    return &job->logs[rank - job->first_rank];
}

void job_progress(struct job *job, const char *stage, double fraction);

void output_open(struct job *job);
/* 1. Finds the blocks, shares the definitions and fits the clocks. */
void load_logs(struct job *job);
void unload_logs(struct job *job);
/* For logs that were cut short: finds the receives that were posted and never completed, adds them
 * to each scan's list, and writes the table of what is pending. */
void find_pending(struct job *job);
void add_pending_receives(struct job *job);
void write_pending(struct job *job);
/* 2. Pairs starts with ends and requests with completions, and lists sends and receives. */
void scan_logs(struct job *job);
/* 3. Pairs sends with receives, and returns how many of the whole job's messages run backwards. */
int64_t match_messages(struct job *job);
/* Notes what each message says of the clocks and, if some run backwards, fits the clocks to all. */
void choose_alignment(struct job *job);
void bound_clocks(struct job *job, const int64_t *send, const int64_t *receive);
void align_clocks(struct job *job);
/* 4. Lifts the clocks of their receivers. Stages 2 and 3 are then run again. */
void repair_clocks(struct job *job, int round);
void unmap_peaks(struct job *job);
/* 5. Makes the records, and from them frames, thread table, totals and preview. */
void emit_records(struct job *job);
/* Adds up the counts, and writes the other tables. */
void write_tables(struct job *job, struct merge_result *result);
/* Brings all sections to worker 0. */
void output_gather(struct job *job);

#endif
