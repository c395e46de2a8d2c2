#include "export/mpe/numbered.h"

#include "base/hash.h"
#include "base/map.h"
#include "export/common/edges.h"
#include "model/rules.h"

#include <stdlib.h>

enum { KIND, TIME, RANK, THREAD, COMM, SLOT, PEER, TAG, VALUE, IS_UNMATCHED, WORDS };
enum { CHANNEL_BUCKETS = 1 << 16, ARGUMENTS = MPELOG_HAS_PEER | MPELOG_HAS_TAG | MPELOG_HAS_BYTES };

/* How many events came before the last send and the last receive of a whole message. */
struct channel_ends {
    uint64_t send, receive;
};

/* A state takes the lowest level that no open state of its name has on its timeline. */
struct levels {
    state_ends taken;
    state_ends vacant; /* with the level in place of a time, so the lowest comes first */
};

struct flight {
    int64_t messages;
    uint64_t latest_received;
};

/* A reader takes a send's name and arguments, and the posting of a blocking receive, from the call
 * around it. */
struct latest_call {
    int64_t start_ns, end_ns;
    uint32_t name;
    bool may_receive, awaits_message;
};

struct gatherer {
    struct numbered *numbered;
    const struct export *export;
    struct map slot_indices; /* uint32_t, plus one, by name and level */
    struct map open;         /* struct levels by timeline and name */
    struct map open_levels;  /* uint32_t by the serial of a state */
    struct map flights;      /* struct flight by channel, while it has messages under way */
    struct map calls;        /* struct latest_call by timeline */
    uint32_t collective_slots, other_built_in_slots, user_slots;
    uint64_t event_count, calls_with_arguments;
};

static void *entry_of(struct gatherer *gatherer, struct map *map, uint64_t key) {
    void *entry = map_insert(map, key);
    if (!entry)
        fail_memory(gatherer->export->error);
    return entry;
}

static uint32_t next_place(struct gatherer *gatherer, uint32_t family) {
    if (family == MPELOG_FAMILY_COLLECTIVE &&
        gatherer->collective_slots < NUMBERED_COLLECTIVE_SLOTS)
        return gatherer->collective_slots++;
    if (!is_users_family(family) &&
        NUMBERED_COLLECTIVE_SLOTS + gatherer->other_built_in_slots < NUMBERED_BUILT_IN_SLOTS)
        return NUMBERED_COLLECTIVE_SLOTS + gatherer->other_built_in_slots++;
    export_lose(gatherer->export, "families of calls", !is_users_family(family));
    export_lose(gatherer->export, "families of attributes", family == MPELOG_FAMILY_ATTRIBUTE);
    return NUMBERED_BUILT_IN_SLOTS + gatherer->user_slots++;
}

/* An event's level is -1. */
static struct numbered_slot *slot_of(struct gatherer *gatherer, uint32_t name, int64_t level) {
    struct numbered *numbered = gatherer->numbered;
    uint32_t *index =
        entry_of(gatherer, &gatherer->slot_indices, (uint64_t)name << 32 | (uint32_t)level);
    if (!index)
        return NULL;
    if (*index == 0) {
        const mpelog_name *row = mpelog_name_at(gatherer->export->log, name);
        struct numbered_slot slot = {
            .name = row, .place = next_place(gatherer, row->family), .is_state = level >= 0};
        if (!ARRAY_PUSH(numbered->slots, slot)) {
            fail_memory(gatherer->export->error);
            return NULL;
        }
        *index = (uint32_t)numbered->slots.count;
    }
    return &numbered->slots.items[*index - 1];
}

static bool take_level(struct levels *levels, const struct edge *edge, uint32_t *level) {
    while (levels->taken.count && ends_earliest(&levels->taken) <= edge->ns)
        if (!ends_push(&levels->vacant, (struct state_end){.ns = ends_pop(&levels->taken).place}))
            return false;
    *level = levels->vacant.count ? (uint32_t)ends_pop(&levels->vacant).ns
                                  : (uint32_t)levels->taken.count;
    return ends_push(&levels->taken,
                     (struct state_end){.ns = edge->record.end_ns, .place = *level});
}

static struct numbered_slot *slot_of_state(struct gatherer *gatherer, const struct edge *edge) {
    uint32_t *kept = entry_of(gatherer, &gatherer->open_levels, edge->serial);
    if (!kept)
        return NULL;
    if (edge->kind != EDGE_ENTER) {
        uint32_t level = *kept;
        map_remove(&gatherer->open_levels, kept);
        return slot_of(gatherer, edge->record.name, level);
    }
    struct levels *levels =
        entry_of(gatherer, &gatherer->open,
                 hash_word(timeline_key(edge->rank, edge->thread), edge->record.name));
    if (levels && take_level(levels, edge, kept))
        return slot_of(gatherer, edge->record.name, *kept);
    fail_memory(gatherer->export->error);
    return NULL;
}

static void put(struct gatherer *gatherer, const struct edge *edge, int64_t *words,
                const char *text) {
    struct numbered *numbered = gatherer->numbered;
    words[TIME] = edge->ns;
    words[RANK] = edge->rank;
    words[THREAD] = edge->thread;
    words[COMM] = edge->record.comm;
    items_put(&numbered->items, words, span_of(text));
    gatherer->event_count++;
    numbered->has_drawing |= !words[IS_UNMATCHED];
    if (edge->thread >= numbered->threads)
        numbered->threads = edge->thread + 1;
}

static void count_losses(const struct gatherer *gatherer, const mpelog_record *record) {
    const struct export *export = gatherer->export;
    uint32_t kept_flags = record->kind == MPELOG_MESSAGE ? MPELOG_UNMATCHED : 0;
    export_lose(export, "flags of records", (record->flags & ~kept_flags) != 0);
    export_lose(export, "counts of folded polls", (record->fields & MPELOG_HAS_INSIDE) != 0);
    export_lose(export, "call sites", record->site != 0);
    export_lose(export, "times of completion", (record->fields & MPELOG_HAS_COMPLETED) != 0);
    export_lose(export, "communicators of records",
                !gatherer->numbered->has_comms && record->comm != 0);
}

static struct latest_call *latest_call(struct gatherer *gatherer, const struct edge *edge) {
    return entry_of(gatherer, &gatherer->calls, timeline_key(edge->rank, edge->thread));
}

static void note_call(struct gatherer *gatherer, const struct edge *edge, uint32_t family) {
    const mpelog_record *record = &edge->record;
    bool has_arguments = record->fields & ARGUMENTS;
    bool implies_world = family == MPELOG_FAMILY_SEND || family == MPELOG_FAMILY_RECEIVE ||
                         family == MPELOG_FAMILY_COLLECTIVE;
    has_arguments |= record->fields & MPELOG_HAS_COMM && record->comm == 0 && !implies_world;
    gatherer->calls_with_arguments += has_arguments;
    if (family < MPELOG_FAMILY_SEND || family > MPELOG_FAMILY_REQUEST || edge->kind != EDGE_ENTER)
        return;
    struct latest_call *call = latest_call(gatherer, edge);
    if (call)
        *call = (struct latest_call){edge->ns, record->end_ns, record->name,
                                     family <= MPELOG_FAMILY_RECEIVE,
                                     has_arguments && family == MPELOG_FAMILY_SEND};
}

static void gather_numbered(struct gatherer *gatherer, const struct edge *edge) {
    const mpelog_record *record = &edge->record;
    bool is_end = edge->kind == EDGE_LEAVE;
    struct numbered_slot *slot = edge->kind == EDGE_INSTANT ? slot_of(gatherer, record->name, -1)
                                                            : slot_of_state(gatherer, edge);
    if (!slot)
        return;
    const char *text = is_end ? record->end_text : record->text;
    int64_t value = is_end ? record->end_value : record->value;
    if (value != (int32_t)value) {
        export_lose(gatherer->export, "values beyond 32 bits", 1);
        value = 0;
    }
    slot->has_texts |= *text != 0;
    slot->has_values |= (record->fields & (MPELOG_HAS_VALUE | MPELOG_HAS_END_VALUE)) != 0;
    slot->has_nonzero_values |= value != 0;
    if (!is_end) {
        count_losses(gatherer, record);
        note_call(gatherer, edge, slot->name->family);
    }
    int64_t words[WORDS] = {[KIND] = is_end           ? NUMBERED_ENDS
                                     : slot->is_state ? NUMBERED_STARTS
                                                      : NUMBERED_HAPPENS,
                            [SLOT] = slot - gatherer->numbered->slots.items,
                            [VALUE] = value};
    put(gatherer, edge, words, text);
}

static uint64_t channel_of(const int64_t *words) {
    bool sends = words[KIND] == NUMBERED_SENDS;
    return hash_word(
        timeline_key((int32_t)words[sends ? RANK : PEER], (uint32_t)words[sends ? PEER : RANK]),
        (uint64_t)words[TAG]);
}

static uint64_t *latest_pair(const struct numbered *numbered, const int64_t *words) {
    struct channel_ends *ends = &numbered->latest_pairs[channel_of(words) % CHANNEL_BUCKETS];
    return words[KIND] == NUMBERED_SENDS ? &ends->send : &ends->receive;
}

/* Readers pair the n-th send of a channel with the n-th receive that ends on it. */
static void follow_flight(struct gatherer *gatherer, const struct edge *edge, uint64_t channel) {
    uint64_t comm = gatherer->numbered->has_comms ? (uint64_t)edge->record.comm : 0;
    struct flight *flight = entry_of(gatherer, &gatherer->flights, hash_word(channel, comm));
    if (!flight)
        return;
    if (edge->kind == EDGE_RECEIVE && edge->serial < flight->latest_received)
        export_lose(gatherer->export, "pairings of overtaken messages", 1);
    else if (edge->kind == EDGE_RECEIVE)
        flight->latest_received = edge->serial;
    flight->messages += edge->kind == EDGE_SEND ? 1 : -1;
    if (flight->messages == 0)
        map_remove(&gatherer->flights, flight);
}

static void gather_message(struct gatherer *gatherer, const struct edge *edge) {
    const mpelog_record *message = &edge->record;
    bool sends = edge->kind == EDGE_SEND;
    if (message->rank < 0 || message->peer < 0) {
        export_lose(gatherer->export, "messages of other jobs", 1);
        return;
    }
    struct latest_call *call = latest_call(gatherer, edge);
    if (!call)
        return;
    bool is_in_call =
        call->start_ns == edge->ns && call->end_ns > edge->ns && call->name == message->name;
    const char *name = mpelog_name_at(gatherer->export->log, message->name)->text;
    export_lose(gatherer->export, "names of messages",
                sends && !is_in_call && strcmp(name, "MPE_Log_send") != 0);
    if (sends && is_in_call && call->awaits_message) {
        call->awaits_message = false;
        gatherer->calls_with_arguments--;
    }
    export_lose(gatherer->export, "times of posting",
                !sends && message->fields & MPELOG_HAS_POSTED &&
                    !(call->may_receive && message->posted_ns == call->start_ns) &&
                    message->posted_ns != edge->ns);
    if (sends || is_unmatched_receive(message))
        count_losses(gatherer, message);
    int64_t words[WORDS] = {[KIND] = sends ? NUMBERED_SENDS : NUMBERED_RECEIVES,
                            [PEER] = sends ? message->peer : message->rank,
                            [TAG] = message->tag,
                            [VALUE] = message->bytes,
                            [IS_UNMATCHED] = (message->flags & MPELOG_UNMATCHED) != 0};
    export_lose(gatherer->export, "texts of messages", sends && *message->text);
    put(gatherer, edge, words, "");
    if (!words[IS_UNMATCHED]) {
        *latest_pair(gatherer->numbered, words) = gatherer->event_count;
        follow_flight(gatherer, edge, channel_of(words));
    }
}

bool numbered_gather(struct numbered *numbered) {
    const struct export *export = numbered->export;
    numbered->threads = 1;
    numbered->scratch = (struct scratch){
        .directory = export->scratch_directory, .error = export->error, .file = -1};
    numbered->items = items_empty(&numbered->scratch, WORDS);
    numbered->reader = items_read(&numbered->items);
    numbered->latest_pairs = calloc(CHANNEL_BUCKETS, sizeof *numbered->latest_pairs);
    if (!numbered->latest_pairs)
        return fail_memory(export->error);
    struct gatherer gatherer = {.numbered = numbered,
                                .export = export,
                                .slot_indices = MAP_OF(uint32_t),
                                .open = MAP_OF(struct levels),
                                .open_levels = MAP_OF(uint32_t),
                                .flights = MAP_OF(struct flight),
                                .calls = MAP_OF(struct latest_call)};
    struct edges *edges = edges_open(export, 0, NULL);
    for (const struct edge *edge; (edge = edges_next(edges));) {
        if (edge->record.kind == MPELOG_COUNTER)
            export_lose(export, "counter readings", 1);
        else if (is_sample(&edge->record))
            export_lose(export, "samples", 1);
        else if (edge->record.kind == MPELOG_MESSAGE)
            gather_message(&gatherer, edge);
        else
            gather_numbered(&gatherer, edge);
    }
    edges_close(edges);
    export_lose(export, "arguments of calls", gatherer.calls_with_arguments);
    size_t position = 0;
    for (struct levels *open; (open = map_next(&gatherer.open, &position, NULL));) {
        free(open->taken.items);
        free(open->vacant.items);
    }
    map_free(&gatherer.open_levels);
    map_free(&gatherer.slot_indices);
    map_free(&gatherer.open);
    map_free(&gatherer.flights);
    map_free(&gatherer.calls);
    return export_goes_on(export);
}

void numbered_rewind(struct numbered *numbered) {
    items_close(&numbered->reader);
    numbered->reader = items_read(&numbered->items);
    numbered->events_read = numbered->misleading_ends = 0;
}

const struct numbered_event *numbered_next(struct numbered *numbered) {
    for (const struct item *item;
         !numbered->export->error->failed && (item = items_next(&numbered->reader));) {
        const int64_t *words = item->words;
        numbered->events_read++;
        /* It would take the partner of a later message. */
        if (words[IS_UNMATCHED] && numbered->events_read < *latest_pair(numbered, words)) {
            numbered->misleading_ends++;
            continue;
        }
        numbered->event = (struct numbered_event){
            .kind = (enum numbered_kind)words[KIND],
            .ns = words[TIME],
            .rank = (int32_t)words[RANK],
            .thread = (uint32_t)words[THREAD],
            .comm = words[COMM],
            .slot = words[KIND] < NUMBERED_SENDS ? &numbered->slots.items[words[SLOT]] : NULL,
            .peer = (int32_t)words[PEER],
            .tag = (int32_t)words[TAG],
            .value = words[VALUE],
            .text = item->blob};
        return &numbered->event;
    }
    return NULL;
}

void numbered_close(struct numbered *numbered) {
    export_lose(numbered->export, "unmatched messages ahead of matched ones",
                numbered->misleading_ends);
    items_close(&numbered->reader);
    items_free(&numbered->items);
    scratch_close(&numbered->scratch);
    free(numbered->latest_pairs);
    free(numbered->slots.items);
}

struct x11_color mpe_color_of(const struct export *export, const char *color) {
    struct x11_color known = x11_color_of(color);
    export_lose(export, "colours", known.is_replaced);
    return known;
}
