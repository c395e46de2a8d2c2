#include "synthetic_run.h"

#include "base/hash.h"
#include "clog/definitions.h"
#include "clog/writer.h"

/* True times are whole grains, and a grain is a whole number of ticks on every clock, at a rate
 * that a double holds exactly. So a merge can find the true times to the nanosecond. */
enum { GRAIN_NS = 2047, SLOT_GRAINS = 64, BUSY_EVENTS = SLOT_GRAINS / 2, BURST_EVENTS = 2000 };
static const int64_t ticks_in_a_grain[] = {2047, 2048, 4096, 8192};
static const int64_t root_origin_ns = INT64_C(86400000000000);

/* What happens when within a step. A call ends in the slot after its own. */
enum slot {
    SLOT_BEGIN,
    SLOT_POSTS,
    SLOT_SENDS = SLOT_POSTS + 4,
    SLOT_EVENTS = SLOT_SENDS + 4,
    SLOT_RECEIVES,
    SLOT_SEND_WAIT = SLOT_RECEIVES + 4,
    SLOT_END = SLOT_SEND_WAIT + 2,
    SLOTS
};

enum name { SEND = CLOG_OWN_FUNCTIONS, ISEND, RECV, IRECV, WAIT, STEP, MARK };
enum { NUMBER_BEGIN, NUMBER_END, NUMBER_MARK, ROOM = 4096 };

const int64_t synthetic_step_ns = (int64_t)SLOTS * SLOT_GRAINS * GRAIN_NS;
const char *const synthetic_names[] = {"flush",    "arrow",     "sync",     "MPI_Send", "MPI_Isend",
                                       "MPI_Recv", "MPI_Irecv", "MPI_Wait", "step",     "mark"};
static const uint32_t families[] = {
    MPELOG_FAMILY_TRACER, MPELOG_FAMILY_SEND,    MPELOG_FAMILY_TRACER,  MPELOG_FAMILY_SEND,
    MPELOG_FAMILY_SEND,   MPELOG_FAMILY_RECEIVE, MPELOG_FAMILY_RECEIVE, MPELOG_FAMILY_WAIT};
static const char *const texts[] = {"", "", "", "", "", "a", "residual 1e-9", "größe"};

/* One step of one thread. All that happens in it follows from this, so its peers can tell too. */
struct turn {
    const struct synthetic_plan *plan;
    int32_t rank;
    uint32_t thread, step;
};

struct author {
    struct turn turn;
    struct clog_spool spool;
    struct clog_writer writer;
    synthetic_answer *answer;
    struct error *error;
};

static uint64_t draw(struct turn turn, uint64_t topic, uint64_t bound) {
    uint64_t who = hash_word(hash_word(turn.plan->seed, (uint64_t)turn.rank), turn.thread);
    return (hash_word(hash_word(who, turn.step), topic) >> 16) % bound;
}

enum topic { SHIFT = SLOTS, TAG, SIZE, POSTS_EARLY, EVENT_COUNT, TEXT, END_TEXT, RATE, PHASE };

/* The run starts with an empty step, so that no wander leads to before its start. */
static int64_t time_of(struct turn turn, int slot) {
    int64_t jitter = (int64_t)draw(turn, (uint64_t)slot, SLOT_GRAINS / 2);
    return (turn.step + 1) * synthetic_step_ns + (slot * SLOT_GRAINS + jitter) * GRAIN_NS;
}

/* The turn that receives from this one if `direction` is 1, or sends to it if that is -1. */
static struct turn peer_of(struct turn turn, int direction) {
    int64_t ranks = turn.plan->ranks, threads = turn.plan->threads;
    struct turn everyone = {.plan = turn.plan, .step = turn.step};
    int64_t shift = 1 + (int64_t)draw(everyone, SHIFT, ranks < 8 ? (uint64_t)ranks : 8);
    turn.rank = (int32_t)((turn.rank + ranks + direction * shift) % ranks);
    turn.thread = (uint32_t)((turn.thread + threads + direction) % threads);
    return turn;
}

/* Threads keep to tags of their own, so that MPI's order rule decides every pair. */
static int32_t tag_of(struct turn sender) {
    return (int32_t)(2 * sender.thread + (uint32_t)draw(sender, TAG, 2));
}

static int64_t size_of(struct turn sender, int message) {
    return 8 * (int64_t)draw(sender, SIZE, 4) + message;
}

/* Receives that are posted early complete in reverse order. */
static int receive_slot(struct turn receiver, int message) {
    return SLOT_RECEIVES + 2 * (draw(receiver, POSTS_EARLY, 2) ? 1 - message : message);
}

static int posting_slot(struct turn receiver, int message) {
    return (draw(receiver, POSTS_EARLY, 2) ? SLOT_POSTS : SLOT_RECEIVES) + 2 * message;
}

static int64_t rate_of(struct turn turn) {
    struct turn rank = {.plan = turn.plan, .rank = turn.rank};
    return ticks_in_a_grain[turn.rank ? draw(rank, RATE, COUNT_OF(ticks_in_a_grain)) : 0];
}

static int64_t steady_tick(struct turn turn, int64_t ns) {
    return root_origin_ns + turn.rank * INT64_C(7777777777) + ns / GRAIN_NS * rate_of(turn);
}

static uint64_t tick_at(struct turn turn, int64_t ns) {
    const struct synthetic_plan *plan = turn.plan;
    if (plan->wander_ns == 0)
        return (uint64_t)steady_tick(turn, ns);
    int64_t period = plan->wander_period_ns;
    struct turn rank = {.plan = plan, .rank = turn.rank};
    double phase = (double)((ns + (int64_t)draw(rank, PHASE, (uint64_t)period)) % period);
    double height = 2 * phase / (double)period;
    double wander_ns = (double)plan->wander_ns * (height < 1 ? height : 2 - height);
    return (uint64_t)(steady_tick(turn, ns) +
                      (int64_t)(wander_ns * (double)rate_of(turn) / GRAIN_NS));
}

static void expect(struct author *author, mpelog_record record) {
    record.rank = author->turn.rank;
    record.thread = author->turn.thread;
    record.calls = 1;
    record.text = record.text ? record.text : "";
    record.end_text = record.end_text ? record.end_text : "";
    record.fields |=
        (*record.text ? MPELOG_HAS_TEXT : 0) | (*record.end_text ? MPELOG_HAS_END_TEXT : 0);
    if (author->answer && !ARRAY_PUSH(*author->answer, record))
        fail_memory(author->error);
}

static void make_room(struct author *author) {
    if (clog_is_full(&author->writer))
        clog_flush(&author->writer);
}

static struct clog_signature transfer(uint64_t what, int32_t peer, int32_t tag, int64_t bytes) {
    return (struct clog_signature){what | CLOG_PEER | CLOG_TAG | CLOG_COMM | CLOG_BYTES,
                                   clog_where(peer, tag), CLOG_WORLD, bytes};
}

static mpelog_record state_of(struct turn turn, struct clog_signature signature, int slot) {
    uint32_t arguments = MPELOG_HAS_PEER | MPELOG_HAS_TAG | MPELOG_HAS_COMM | MPELOG_HAS_BYTES;
    return (mpelog_record){.kind = MPELOG_STATE,
                           .name = clog_function(&signature),
                           .start_ns = time_of(turn, slot),
                           .end_ns = time_of(turn, slot + 1),
                           .depth = 1,
                           .fields = signature.what & CLOG_PEER ? arguments : 0,
                           .peer = clog_peer(&signature),
                           .tag = clog_tag(&signature),
                           .bytes = signature.bytes};
}

static struct clog_posting call(struct author *author, struct clog_signature signature, int slot) {
    mpelog_record state = state_of(author->turn, signature, slot);
    make_room(author);
    struct clog_posting posting = {author->writer.serial, tick_at(author->turn, state.start_ns),
                                   tick_at(author->turn, state.end_ns), author->turn.thread};
    clog_put_call(&author->writer, signature, posting.start, posting.end);
    expect(author, state);
    return posting;
}

static void log_event(struct author *author, int64_t ns, int32_t number, int64_t value,
                      const char *text) {
    make_room(author);
    if (*text)
        clog_put_text_event(&author->writer, tick_at(author->turn, ns), number, value,
                            span_of(text));
    else
        clog_put_event(&author->writer, tick_at(author->turn, ns), number, value);
}

/* The first message is sent by MPI_Send and the second by MPI_Isend. Returns the send's serial. */
static uint64_t send_message(struct author *author, int index) {
    struct turn turn = author->turn, receiver = peer_of(turn, 1);
    struct clog_signature signature = transfer((index ? ISEND : SEND) | CLOG_SENDS, receiver.rank,
                                               tag_of(turn), size_of(turn, index));
    mpelog_record message = state_of(turn, signature, SLOT_SENDS + 2 * index);
    message.kind = MPELOG_MESSAGE;
    message.depth = 0;
    message.fields |=
        MPELOG_HAS_POSTED | MPELOG_HAS_PEER_THREAD | (index ? MPELOG_HAS_COMPLETED : 0);
    message.end_ns = time_of(receiver, receive_slot(receiver, index) + 1);
    message.posted_ns = time_of(receiver, posting_slot(receiver, index));
    message.completed_ns = index ? time_of(turn, SLOT_SEND_WAIT + 1) : 0;
    message.peer_thread = receiver.thread;
    expect(author, message);
    return call(author, signature, SLOT_SENDS + 2 * index).serial;
}

static void log_marks(struct author *author) {
    struct turn turn = author->turn;
    int64_t count = turn.rank % 7 == 0 ? BUSY_EVENTS : (int64_t)draw(turn, EVENT_COUNT, 3);
    for (int64_t index = 0; index < count; index++) {
        int64_t ns = time_of(turn, SLOT_EVENTS) + index * GRAIN_NS;
        log_event(author, ns, NUMBER_MARK, -index, "");
        expect(author, (mpelog_record){.kind = MPELOG_EVENT,
                                       .name = MARK,
                                       .start_ns = ns,
                                       .end_ns = ns,
                                       .depth = 1,
                                       .fields = MPELOG_HAS_VALUE,
                                       .value = -index});
    }
}

static void log_burst(struct author *author) {
    struct turn turn = author->turn;
    int64_t ns =
        (turn.step + 1) * synthetic_step_ns + (int64_t)(SLOT_RECEIVES * SLOT_GRAINS - 1) * GRAIN_NS;
    for (int index = 0; index < BURST_EVENTS; index++)
        log_event(author, ns, NUMBER_MARK, 0, "");
}

static void exchange_messages(struct author *author) {
    struct turn turn = author->turn, sender = peer_of(turn, -1);
    bool posts_early = draw(turn, POSTS_EARLY, 2);
    struct clog_posting postings[2] = {{0}};
    for (int index = 0; posts_early && index < 2; index++)
        postings[index] = call(author, transfer(IRECV | CLOG_POSTS, sender.rank, MPELOG_ANY, ROOM),
                               posting_slot(turn, index));
    send_message(author, 0);
    uint64_t pending_send = send_message(author, 1);
    log_marks(author);
    if (turn.plan->has_burst && turn.step == turn.plan->steps / 2)
        log_burst(author);
    for (int order = 0; order < 2; order++) {
        int index = posts_early ? 1 - order : order;
        struct clog_signature got =
            transfer(0, sender.rank, tag_of(sender), size_of(sender, index));
        if (posts_early) {
            call(author, (struct clog_signature){.what = WAIT}, receive_slot(turn, index));
            clog_put_delivered(&author->writer, got, &postings[index]);
        } else {
            call(author, transfer(RECV, MPELOG_ANY, tag_of(sender), ROOM),
                 receive_slot(turn, index));
            clog_put_operation(&author->writer, CLOG_RECEIVED, got);
        }
    }
    call(author, (struct clog_signature){.what = WAIT}, SLOT_SEND_WAIT);
    clog_put_completed(&author->writer, pending_send);
}

static void write_step(struct author *author) {
    struct turn turn = author->turn;
    mpelog_record state = {.kind = MPELOG_STATE,
                           .name = STEP,
                           .start_ns = time_of(turn, SLOT_BEGIN),
                           .end_ns = time_of(turn, SLOT_END),
                           .fields = MPELOG_HAS_VALUE | MPELOG_HAS_END_VALUE,
                           .value = turn.step,
                           .end_value = turn.rank,
                           .text = texts[draw(turn, TEXT, COUNT_OF(texts))],
                           .end_text = texts[draw(turn, END_TEXT, COUNT_OF(texts))]};
    expect(author, state);
    log_event(author, state.start_ns, NUMBER_BEGIN, state.value, state.text);
    exchange_messages(author);
    log_event(author, state.end_ns, NUMBER_END, state.end_value, state.end_text);
}

static void define(struct author *author, struct clog_definition definition) {
    struct bytes encoded = {0};
    clog_definition_encode(&definition, &encoded);
    if (encoded.failed)
        fail_memory(author->error);
    clog_put_long(&author->writer, bytes_as_span(&encoded), span_of(""));
    bytes_free(&encoded);
}

static void define_sample(struct author *author, int32_t rank, int64_t ns) {
    struct turn turn = {.plan = author->turn.plan, .rank = rank};
    double tick_ns = (double)GRAIN_NS / (double)rate_of(turn);
    define(author,
           (struct clog_definition){
               .type = CLOG_DEFINE_CLOCK,
               .numbers = {[SAMPLE_LEVEL] = rank > 0,
                           [SAMPLE_RANK] = rank,
                           [SAMPLE_TICK] = steady_tick(turn, ns),
                           [SAMPLE_REFERENCE] = root_origin_ns + ns,
                           [SAMPLE_ERROR] = 100,
                           [SAMPLE_MONOTONIC] = root_origin_ns + ns,
                           [SAMPLE_TICK_LENGTH] = (int64_t)(tick_ns / CLOG_TICK_LENGTH_UNIT)}});
}

static void define_names(struct author *author) {
    for (size_t index = 0; index < COUNT_OF(families); index++)
        define(author, (struct clog_definition){.type = CLOG_DEFINE_FUNCTION,
                                                .numbers = {(int64_t)index, families[index]},
                                                .texts = {span_of(synthetic_names[index])}});
    if (author->turn.rank == author->turn.plan->ranks - 1)
        define(author, (struct clog_definition){.type = CLOG_DEFINE_STATE,
                                                .numbers = {NUMBER_BEGIN, NUMBER_END},
                                                .texts = {span_of(synthetic_names[STEP])}});
    if (author->turn.rank == author->turn.plan->ranks / 2)
        define(author, (struct clog_definition){.type = CLOG_DEFINE_EVENT,
                                                .numbers = {NUMBER_MARK},
                                                .texts = {span_of(synthetic_names[MARK])}});
}

static void write_definitions(struct author *author) {
    struct turn turn = author->turn;
    int64_t end_ns = (turn.plan->steps + 2) * synthetic_step_ns;
    define(author,
           (struct clog_definition){
               .type = CLOG_DEFINE_PROCESS,
               .numbers = {[PROCESS_FIRST_TICK] = steady_tick(turn, 0)},
               .texts = {
                   [PROCESS_HOST] = span_of("nowhere"), [PROCESS_PROGRAM] = span_of("synthetic")}});
    define_names(author);
    uint8_t members[3 * VARINT_MAX_SIZE], *end = members;
    end = varint_put(varint_put(varint_put(end, 0), zigzag(1)), zigzag(turn.plan->ranks));
    define(author,
           (struct clog_definition){.type = CLOG_DEFINE_COMM,
                                    .numbers = {[COMM_FIRST_GROUP_RANGES] = 1},
                                    .texts = {span_of("MPI_COMM_WORLD"),
                                              {(const char *)members, (size_t)(end - members)}}});
    for (int64_t ns = 0; ns <= end_ns; ns += end_ns) {
        define_sample(author, 0, ns);
        if (turn.rank > 0)
            define_sample(author, turn.rank, ns);
    }
    define(author, (struct clog_definition){.type = CLOG_DEFINE_FINISH,
                                            .numbers = {steady_tick(turn, end_ns)}});
}

static void write_steps(struct author *author) {
    for (author->turn.step = 0; author->turn.step < author->turn.plan->steps; author->turn.step++)
        write_step(author);
}

static void write_stream(struct author *author, uint32_t stream, void (*fill)(struct author *)) {
    struct clog_buffer buffer;
    if (!clog_spool_take_buffer(&author->spool, stream, &buffer, author->error))
        return;
    author->turn.thread = stream;
    clog_writer_start(&author->writer, &author->spool, buffer,
                      (uint64_t)steady_tick(author->turn, 0));
    fill(author);
    clog_writer_finish(&author->writer);
}

bool synthetic_run_write(const struct synthetic_plan *plan, const char *directory,
                         synthetic_answer *answer, struct error *error) {
    for (int32_t rank = 0; rank < plan->ranks && !error->failed; rank++) {
        struct author author = {.turn = {plan, rank, 0, 0}, .answer = answer, .error = error};
        struct clog_identity identity = {plan->seed, (uint32_t)rank, (uint32_t)plan->ranks};
        if (!clog_spool_create(&author.spool, directory, identity, error))
            return false;
        write_stream(&author, CLOG_DEFINITIONS, write_definitions);
        for (uint32_t thread = 0; thread < plan->threads; thread++)
            write_stream(&author, thread, write_steps);
        if (author.spool.failure)
            fail(error, "cannot write %s", author.spool.log_path);
        clog_spool_close(&author.spool);
    }
    return !error->failed;
}
