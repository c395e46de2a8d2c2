#include "export/common/edges.h"

#include "clog/format.h"
#include "model/record.h"
#include "slog/query.h"
#include "spill/sorter.h"

#include <stdlib.h>

enum { RECORD_NUMBERS_SIZE = offsetof(mpelog_record, text) };

enum {
    KEY_THREAD,
    KEY_LANE,
    KEY_TIME,
    KEY_PHASE,
    KEY_ORDER,
    KEYS,
    WORD_KIND = KEYS,
    WORD_LANE,
    WORD_SITE,
    WORD_RECORD,
    WORDS = WORD_RECORD + (RECORD_NUMBERS_SIZE + 7) / 8
};

_Static_assert((int)WORDS <= (int)ITEM_MAX_WORDS, "an edge fits an item");

enum phase { ARRIVING, LEAVING, STARTING };

/* A thread's latest folded polls, as long as more may overlap them. */
struct held_polls {
    size_t count;
    int64_t end_ns;
    mpelog_record runs[CLOG_POLL_RUNS];
    uint64_t serials[CLOG_POLL_RUNS];
};

struct edges {
    const struct export *export;
    unsigned options;
    struct scratch scratch;
    struct sorter sorter;
    struct bytes texts;
    struct edge edge;
    struct interval extent;
    struct map polls; /* struct held_polls by timeline */
};

static void locate(struct edge *edge) {
    bool is_at_receiver = edge->kind == EDGE_RECEIVE || edge->kind == EDGE_POST;
    edge->rank = is_at_receiver ? edge->record.peer : edge->record.rank;
    edge->thread = is_at_receiver ? edge->record.peer_thread : edge->record.thread;
}

/* Edges of one record that tie keep the order in which they are added. */
static void add(struct edges *edges, enum edge_kind kind, int64_t ns, enum phase phase) {
    struct edge *edge = &edges->edge;
    edge->kind = kind;
    locate(edge);
    if (edge->rank < 0)
        return;
    edges->extent.start_ns = time_min(edges->extent.start_ns, ns);
    edges->extent.end_ns = time_max(edges->extent.end_ns, ns);
    int64_t lane = kind == EDGE_ENTER || kind == EDGE_LEAVE ? edge->lane : 0;
    int64_t words[WORDS] = {[KEY_TIME] = ns,
                            [KEY_PHASE] = phase,
                            [KEY_ORDER] = (phase == LEAVING ? -1 : 1) * (int64_t)edge->serial,
                            [WORD_KIND] = kind,
                            [WORD_LANE] = lane,
                            [WORD_SITE] = (int64_t)edge->record.site};
    if (edges->options & EDGES_BY_LANE) {
        words[KEY_THREAD] = (int64_t)timeline_key(edge->rank, edge->thread);
        words[KEY_LANE] = lane;
        /* The call that posts may come later in the query than the message does. */
        words[KEY_PHASE] += kind == EDGE_POST && phase == STARTING;
    }
    memcpy(words + WORD_RECORD, &edge->record, RECORD_NUMBERS_SIZE);
    sorter_add(&edges->sorter, words, bytes_as_span(&edges->texts));
}

static void add_completion(struct edges *edges, const mpelog_record *record) {
    if (edges->options & EDGES_WITH_REQUESTS && record->fields & MPELOG_HAS_COMPLETED)
        add(edges, EDGE_COMPLETE, record->completed_ns,
            record->completed_ns > record->start_ns ? ARRIVING : STARTING);
}

static void add_message(struct edges *edges, const mpelog_record *message) {
    bool has_send = !is_unmatched_receive(message);
    if (has_send) {
        add(edges, EDGE_SEND, message->start_ns, STARTING);
        add_completion(edges, message);
        if (message->flags & MPELOG_UNMATCHED)
            return;
    }
    if (edges->options & EDGES_WITH_REQUESTS && message->fields & MPELOG_HAS_POSTED &&
        message->posted_ns < message->end_ns)
        add(edges, EDGE_POST, message->posted_ns, STARTING);
    bool shares_order_with_send =
        has_send && (!(edges->options & EDGES_BY_LANE) ||
                     (message->peer == message->rank && message->peer_thread == message->thread));
    add(edges, EDGE_RECEIVE, message->end_ns,
        shares_order_with_send && message->end_ns == message->start_ns ? STARTING : ARRIVING);
}

static void add_record(struct edges *edges, struct lanes *lanes, const mpelog_record *record) {
    edges->edge.record = *record;
    edges->texts.size = 0;
    if (*record->text || *record->end_text) {
        bytes_append(&edges->texts, record->text, strlen(record->text) + 1);
        bytes_append(&edges->texts, record->end_text, strlen(record->end_text) + 1);
    }
    if (edges->texts.failed) {
        fail_memory(edges->export->error);
    } else if (record->kind == MPELOG_MESSAGE) {
        add_message(edges, record);
    } else if (record->kind != MPELOG_STATE) {
        add(edges, EDGE_INSTANT, record->start_ns, STARTING);
        add_completion(edges, record);
    } else if (lanes_place(lanes, record, &edges->edge.lane, edges->export->error)) {
        add(edges, EDGE_ENTER, record->start_ns, STARTING);
        add(edges, EDGE_LEAVE, record_latest(record),
            record->end_ns > record->start_ns ? LEAVING : STARTING);
        add_completion(edges, record);
    }
}

/* Each run gets a part of the whole stretch, by its time inside MPI. */
static void put_in_turn(struct held_polls *polls) {
    int64_t weights[CLOG_POLL_RUNS], total = 0, passed = 0;
    int64_t start_ns = polls->runs[0].start_ns, length = polls->end_ns - start_ns;
    for (size_t index = 0; index < polls->count; index++)
        total += weights[index] = time_max(polls->runs[index].inside_ns / CLOG_POLL_RUNS, 0) + 1;
    for (size_t index = 0; index < polls->count; index++) {
        polls->runs[index].start_ns = start_ns + time_share(length, passed, total);
        passed += weights[index];
        polls->runs[index].end_ns = start_ns + time_share(length, passed, total);
    }
}

/* They stay as they are if another state begins among them, which no real run has. */
static void release_polls(struct edges *edges, struct lanes *lanes, struct held_polls *polls,
                          int64_t next_start_ns) {
    if (next_start_ns >= polls->end_ns)
        put_in_turn(polls);
    uint64_t serial = edges->edge.serial;
    for (size_t index = 0; index < polls->count; index++) {
        edges->edge.serial = polls->serials[index];
        add_record(edges, lanes, &polls->runs[index]);
    }
    edges->edge.serial = serial;
}

static bool runs_beside(const struct held_polls *polls, const mpelog_record *run) {
    for (size_t index = 0; index < polls->count; index++)
        if (polls->runs[index].name == run->name && polls->runs[index].site == run->site)
            return false;
    return run->start_ns < polls->end_ns && polls->count < CLOG_POLL_RUNS;
}

/* False if the state is no run of polls, and is to be added now. */
static bool hold_polls(struct edges *edges, struct lanes *lanes, const mpelog_record *state) {
    uint64_t timeline = timeline_key(state->rank, state->thread);
    bool is_run = state->fields & MPELOG_HAS_INSIDE && !*state->text && !*state->end_text;
    struct held_polls *polls = map_find(&edges->polls, timeline);
    if (polls && !(is_run && runs_beside(polls, state))) {
        release_polls(edges, lanes, polls, state->start_ns);
        map_remove(&edges->polls, polls);
    }
    if (!is_run)
        return false;
    if (!(polls = map_insert(&edges->polls, timeline)))
        return fail_memory(edges->export->error);
    polls->end_ns = polls->count ? time_max(polls->end_ns, state->end_ns) : state->end_ns;
    polls->serials[polls->count] = edges->edge.serial;
    mpelog_record *run = &polls->runs[polls->count++];
    *run = *state;
    run->text = run->end_text = "";
    return true;
}

static void add_records(struct edges *edges, struct lanes *lanes) {
    const struct export *export = edges->export;
    edges->polls = MAP_OF(struct held_polls);
    mpelog_query *query = slog_query_filtered(export->log, export->filter);
    for (const mpelog_record *record; export_goes_on(export) && (record = mpelog_query_next(query));
         edges->edge.serial++)
        if (!(edges->options & EDGES_POLLS_IN_TURN) || record->kind != MPELOG_STATE ||
            !hold_polls(edges, lanes, record))
            add_record(edges, lanes, record);
    mpelog_query_close(query);
    size_t position = 0;
    for (struct held_polls *polls; (polls = map_next(&edges->polls, &position, NULL));)
        release_polls(edges, lanes, polls, INT64_MAX);
    map_free(&edges->polls);
}

struct edges *edges_open(const struct export *export, unsigned options, const struct map *apart) {
    struct edges *edges = calloc(1, sizeof *edges);
    if (!edges) {
        fail_memory(export->error);
        return NULL;
    }
    edges->export = export;
    edges->options = options;
    edges->extent = (struct interval){INT64_MAX, INT64_MIN};
    edges->scratch = (struct scratch){
        .directory = export->scratch_directory, .error = export->error, .file = -1};
    edges->sorter = sorter_empty(&edges->scratch, WORDS, KEYS);
    struct lanes lanes = {.names_apart = apart};
    add_records(edges, &lanes);
    lanes_free(&lanes);
    if (export_goes_on(export))
        sorter_finish(&edges->sorter);
    return edges;
}

struct interval edges_extent(const struct edges *edges) {
    bool has_any = edges && edges->extent.start_ns <= edges->extent.end_ns;
    return has_any ? edges->extent : (struct interval){0, 0};
}

const struct edge *edges_next(struct edges *edges) {
    if (!edges || !export_goes_on(edges->export))
        return NULL;
    const struct item *item = sorter_next(&edges->sorter);
    if (!item || edges->export->error->failed)
        return NULL;
    struct edge *edge = &edges->edge;
    edge->kind = (enum edge_kind)item->words[WORD_KIND];
    edge->ns = item->words[KEY_TIME];
    edge->lane = (uint32_t)item->words[WORD_LANE];
    edge->serial = (uint64_t)llabs(item->words[KEY_ORDER]);
    memcpy(&edge->record, item->words + WORD_RECORD, RECORD_NUMBERS_SIZE);
    edge->record.site = (uint64_t)item->words[WORD_SITE];
    edge->record.text = item->blob.size ? item->blob.data : "";
    edge->record.end_text = item->blob.size ? item->blob.data + strlen(item->blob.data) + 1 : "";
    locate(edge);
    return edge;
}

void edges_close(struct edges *edges) {
    if (!edges)
        return;
    sorter_free(&edges->sorter);
    scratch_close(&edges->scratch);
    bytes_free(&edges->texts);
    free(edges);
}
