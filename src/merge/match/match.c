/* Stage 3: the n-th send on a channel meets the n-th posted receive that matched it. Receives
 * travel to their sender's worker, where both lists are sorted by channel and laid side by side. */
#include "clog/format.h"
#include "merge/match/recount.h"
#include "merge/scan/doubts.h"

/* One of the two lists. It looks one item ahead, to see calls of two threads overlap. */
struct side {
    struct sorter *sorter;

    const struct item *next;
    bool has_current;
    int64_t current[RECEIVE_WORDS];
    int64_t busy_until, busy_thread; /* the latest end of an earlier call on this channel */
};

static bool is_same_channel(const int64_t *left, const int64_t *right) {
    return compare_words(left, right, CHANNEL_KEYS) == 0;
}

static void advance(struct side *side) {
    int64_t *current = side->current;
    if (!side->next || !side->has_current || !is_same_channel(side->next->words, current))
        side->busy_until = -1;
    side->has_current = side->next;
    if (!side->next)
        return;
    memcpy(current, side->next->words, sizeof side->current);
    side->next = sorter_next(side->sorter);
    int64_t call_end = current[END_POSTED] + current[END_CALL_LENGTH];
    const int64_t *next = side->next ? side->next->words : NULL;
    if ((current[END_POSTED] < side->busy_until && current[END_THREAD] != side->busy_thread) ||
        (next && next[END_THREAD] != current[END_THREAD] && next[END_POSTED] < call_end &&
         is_same_channel(next, current)))
        current[END_TRAITS] |= MPELOG_AMBIGUOUS;
    if (call_end > side->busy_until) {
        side->busy_until = call_end;
        side->busy_thread = current[END_THREAD];
    }
}

static struct side start_side(struct sorter *sorter) {
    sorter_finish(sorter);
    struct side side = {.sorter = sorter, .next = sorter_next(sorter)};
    advance(&side);
    return side;
}

static int64_t arrow_time(const int64_t *end) {
    return end[END_POSTED] + end[END_DELAY];
}

static void tell_sender(struct job *job, const int64_t *send, int64_t *result) {
    result[RESULT_TIMELINE] = timeline_word((int32_t)send[END_SENDER], (uint32_t)send[END_THREAD]);
    result[RESULT_KEY] = (int64_t)((uint64_t)send[END_SERIAL] / 2 * OUTCOMES + OUTCOME_MATCHED);
    sorter_add(&job->results, result, NO_BLOB);
}

static void withdraw(struct job *job, struct side *sends) {
    int64_t withdrawal[END_KEYS];
    memcpy(withdrawal, sends->current, sizeof withdrawal);
    withdrawal[END_SERIAL]++;
    advance(sends);
    if (sends->has_current && compare_words(sends->current, withdrawal, END_KEYS) == 0) {
        tell_sender(job, sends->current,
                    (int64_t[RESULT_WORDS]){[RESULT_TRAITS] = END_IS_WITHDRAWN});
        advance(sends);
    }
}

static bool is_unprovable(const int64_t *end, const int64_t *other_end) {
    return (end[END_TRAITS] & END_FOLLOWS_LOSS) && (other_end[END_TRAITS] & END_LOG_IS_CUT);
}

/* How many more sends than receives the current channel has left. */
struct balance {
    struct recount sends, receives;
    bool has_channel;
    int64_t channel[CHANNEL_KEYS], surplus;
};

/* Returns -1 if the send's receive is lost, 1 if the receive's send is, and else 0. */
static int pass_over_lost(struct balance *balance, int64_t *send, const int64_t *receive) {
    if (!balance->has_channel || !is_same_channel(balance->channel, send)) {
        balance->has_channel = true;
        memcpy(balance->channel, send, sizeof balance->channel);
        balance->surplus = recount_of(&balance->sends, send) - recount_of(&balance->receives, send);
    }
    if (balance->surplus != 0 && ((send[END_TRAITS] | receive[END_TRAITS]) & END_NEEDS_BALANCE))
        send[END_TRAITS] |= MPELOG_AMBIGUOUS;
    /* If the receives that were seen account for every send, the blind one has taken none. */
    if ((receive[END_TRAITS] & END_FOLLOWS_BLIND_RECEIVE) &&
        (balance->surplus != 0 || recount_open(&balance->receives) > 0 ||
         ((send[END_TRAITS] | receive[END_TRAITS]) & END_LOG_IS_CUT)))
        send[END_TRAITS] |= MPELOG_AMBIGUOUS;
    int order = 0;
    if (balance->surplus > 0 && (receive[END_TRAITS] & END_FOLLOWS_LOSS))
        order = -1;
    else if (balance->surplus < 0 && (send[END_TRAITS] & END_FOLLOWS_LOSS))
        order = 1;
    balance->surplus += order;
    return order;
}

/* Returns whether the clocks are to blame for the message running backwards. An arrow logged by
 * hand proves nothing, as its tail may well be logged after the real send. */
static bool pair(struct job *job, const int64_t *send, const int64_t *receive) {
    int64_t flags = (send[END_TRAITS] | receive[END_TRAITS]) & END_FLAGS;
    if (is_unprovable(send, receive) || is_unprovable(receive, send))
        flags |= MPELOG_AMBIGUOUS;
    if (!(send[END_TRAITS] & receive[END_TRAITS] & END_IS_HIDDEN))
        tell_sender(job, send,
                    (int64_t[RESULT_WORDS]){[RESULT_TIME] = arrow_time(receive),
                                            [RESULT_TRAITS] = flags,
                                            [RESULT_DETAIL] = receive[END_DELAY],
                                            [RESULT_THREAD] = receive[RECEIVE_THREAD]});
    if ((flags & (MPELOG_AMBIGUOUS | MPELOG_OPEN)) ||
        send[END_LANE_AND_TAG] >> 32 == CLOG_LANE_BY_HAND || send[END_SENDER] == send[END_RECEIVER])
        return false;
    if (job->alignment != ALIGNED)
        bound_clocks(job, send, receive);
    if (arrow_time(receive) >= arrow_time(send))
        return false;
    int64_t measured_end = arrow_time(receive) - receive[RECEIVE_LIFT];
    int64_t peak[PEAK_WORDS] = {[PEAK_RANK] = receive[END_RECEIVER],
                                [PEAK_AT] = measured_end,
                                [PEAK_HEIGHT] = arrow_time(send) - measured_end};
    router_add(&job->peaks, peak, NO_BLOB);
    return true;
}

static bool has_blind_receives(struct job *job) {
    int64_t count = 0;
    for (int32_t index = 0; index < job->rank_count; index++)
        count += (int64_t)job->logs[index].blind_receives.count;
    tree_combine(&job->worker, everyone(&job->worker), &count, sizeof count, combine_maxima);
    return count > 0;
}

__attribute__((flatten)) int64_t match_messages(struct job *job) {
    struct worker *worker = &job->worker;
    job_progress(job, "matching messages", 0);
    struct sorter arrivals = router_deliver(&job->receives);
    job_progress(job, "matching messages", 0.5);
    struct balance balance = {0};
    bool counts_channels = job->counts_channels || has_blind_receives(job);
    if (counts_channels) {
        recount_start(&balance.sends, &job->sends);
        recount_start(&balance.receives, &arrivals);
    }
    struct side sends = start_side(&job->sends), receives = start_side(&arrivals);
    int64_t backwards = 0;
    for (; sends.has_current || receives.has_current; worker->items_handled++) {
        if (sends.has_current && (sends.current[END_TRAITS] & END_IS_WITHDRAWN)) {
            withdraw(job, &sends);
            continue;
        }
        int order = !sends.has_current ? 1
                    : !receives.has_current
                        ? -1
                        : compare_words(sends.current, receives.current, CHANNEL_KEYS);
        if (order == 0 && counts_channels)
            order = pass_over_lost(&balance, sends.current, receives.current);
        if (order == 0)
            backwards += pair(job, sends.current, receives.current);
        if (order > 0)
            items_put(&job->unmatched_receives, receives.current, NO_BLOB);
        if (order <= 0)
            advance(&sends);
        if (order >= 0)
            advance(&receives);
    }
    recount_free(&balance.sends);
    recount_free(&balance.receives);
    sorter_free(&arrivals);
    sorter_free(&job->sends);
    tree_combine(worker, everyone(worker), &backwards, sizeof backwards, combine_sums);
    return backwards;
}
