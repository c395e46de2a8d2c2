/* Stage 2: notes how each state and request ends, and lists the two ends of messages. */
#include "merge/scan/walk.h"

struct scanner {
    struct job *job;
    int32_t rank;
    uint32_t thread;
};

static void start_timeline(void *context, struct rank_log *log, uint32_t thread) {
    struct scanner *scanner = context;
    scanner->rank = log->rank;
    scanner->thread = thread;
}

static void note_end(void *context, const mpelog_record *ending, uint64_t serial) {
    struct scanner *scanner = context;
    bool has_bytes = ending->fields & MPELOG_HAS_BYTES;
    uint32_t fields =
        ending->fields & (MPELOG_HAS_BYTES | MPELOG_HAS_END_VALUE | MPELOG_HAS_END_TEXT);
    int64_t words[RESULT_WORDS] = {[RESULT_TIMELINE] =
                                       timeline_word(scanner->rank, scanner->thread),
                                   [RESULT_KEY] = (int64_t)(serial * OUTCOMES + OUTCOME_ENDED),
                                   [RESULT_TIME] = ending->end_ns,
                                   [RESULT_TRAITS] = (int64_t)fields << 32 | ending->flags,
                                   [RESULT_DETAIL] = has_bytes ? ending->bytes : ending->end_value};
    struct span text = {ending->end_text, *ending->end_text ? strlen(ending->end_text) + 1 : 0};
    sorter_add(&scanner->job->results, words, text);
}

static int64_t traits_of(const struct meaning *meaning, bool is_hidden, uint32_t doubts) {
    return (is_hidden ? END_IS_HIDDEN : 0) | meaning->flags | doubts |
           (meaning->traits & CLOG_UNORDERED ? MPELOG_AMBIGUOUS : 0);
}

static int64_t channel_comm(const struct meaning *meaning) {
    return meaning->record.fields & MPELOG_HAS_COMM ? meaning->record.comm : -1;
}

static void add_send(struct scanner *scanner, const struct meaning *send, int64_t *words) {
    if (send->record.peer < 0 || send->record.peer >= scanner->job->ranks)
        return;
    words[END_SENDER] = scanner->rank;
    words[END_RECEIVER] = send->record.peer;
    words[END_COMM] = channel_comm(send);
    words[END_LANE_AND_TAG] = send->lane_and_tag;
    sorter_add(&scanner->job->sends, words, NO_BLOB);
}

static void note_send(void *context, const struct meaning *send, uint64_t serial,
                      const struct last_call *call, uint32_t doubts) {
    struct scanner *scanner = context;
    int64_t words[SEND_WORDS] = {[END_POSTED] = call->start.mapped_ns,
                                 [END_THREAD] = scanner->thread,
                                 [END_SERIAL] = (int64_t)(serial * 2 + 1),
                                 [END_CALL_LENGTH] = call->end.mapped_ns - call->start.mapped_ns,
                                 [END_TRAITS] = traits_of(send, call->is_hidden, doubts),
                                 [END_DELAY] = call->start.ns - call->start.mapped_ns};
    add_send(scanner, send, words);
}

static void note_receive(struct scanner *scanner, const struct settlement *settlement,
                         const struct last_call *call, uint32_t doubts) {
    struct job *job = scanner->job;
    const struct meaning *receive = settlement->meaning;
    int32_t sender = receive->record.peer;
    bool is_unseen = settlement->outcome == CLOG_OUTCOME_UNSEEN;
    bool is_inside = sender >= 0 && sender < job->ranks;
    int64_t words[RECEIVE_WORDS] = {[END_SENDER] = is_inside ? sender : MPELOG_OUTSIDE,
                                    [END_RECEIVER] = scanner->rank,
                                    [END_COMM] = channel_comm(receive),
                                    [END_LANE_AND_TAG] = receive->lane_and_tag,
                                    [END_POSTED] = settlement->posted_ns,
                                    [END_THREAD] = settlement->thread,
                                    [END_SERIAL] = (int64_t)(settlement->serial * 2 + 1),
                                    [END_CALL_LENGTH] = settlement->call_length_ns,
                                    [END_TRAITS] = traits_of(receive, call->is_hidden, doubts) |
                                                   repair_flag(call->end) |
                                                   (is_unseen ? MPELOG_OPEN : 0),
                                    [END_DELAY] = call->end.ns - settlement->posted_ns,
                                    [RECEIVE_LIFT] = call->end.ns - call->end.measured_ns,
                                    [RECEIVE_THREAD] = scanner->thread,
                                    [RECEIVE_CLOCK] = job_log(job, scanner->rank)->clock.owner,
                                    [RECEIVE_BYTES] = receive->record.bytes};
    if (is_inside)
        router_add(&job->receives, words, NO_BLOB);
    else
        items_put(&job->unmatched_receives, words, NO_BLOB);
}

static void note_settlement(void *context, const struct settlement *settlement,
                            const struct last_call *call, uint32_t doubts) {
    struct scanner *scanner = context;
    if (settlement->outcome == CLOG_OUTCOME_COMPLETED) {
        int64_t words[RESULT_WORDS] = {
            [RESULT_TIMELINE] = timeline_word(scanner->rank, settlement->thread),
            [RESULT_KEY] = (int64_t)(settlement->serial * OUTCOMES + OUTCOME_COMPLETED),
            [RESULT_TIME] = call->end.ns};
        sorter_add(&scanner->job->results, words, NO_BLOB);
    } else if (settlement->outcome != CLOG_OUTCOME_WITHDRAWN) {
        note_receive(scanner, settlement, call, doubts);
    } else if (settlement->meaning->traits & CLOG_SENDS) {
        int64_t words[SEND_WORDS] = {[END_POSTED] = settlement->posted_ns,
                                     [END_THREAD] = settlement->thread,
                                     [END_SERIAL] = (int64_t)(settlement->serial * 2),
                                     [END_TRAITS] = END_IS_WITHDRAWN};
        add_send(scanner, settlement->meaning, words);
    }
}

void scan_logs(struct job *job) {
    static const struct walk_visitor visitor = {.stage = "pairing calls",
                                                .start_timeline = start_timeline,
                                                .end = note_end,
                                                .send = note_send,
                                                .settle = note_settlement};
    sorter_free(&job->results);
    items_free(&job->unmatched_receives);
    walk_logs(job, &visitor, &(struct scanner){.job = job});
}
