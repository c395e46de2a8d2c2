#include "analysis/context/record_keys.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>

static bool number_of(enum key_kind kind, const struct record_facts *facts, int64_t *number) {
    switch (kind) {
    case KEY_RANK:
        *number = facts->rank;
        return true;
    case KEY_THREAD:
        *number = facts->thread;
        return facts->thread != NO_THREAD;
    case KEY_COMM:
        *number = facts->comm;
        return facts->fields & MPELOG_HAS_COMM;
    case KEY_PEER:
        *number = facts->peer;
        return facts->fields & MPELOG_HAS_PEER;
    case KEY_SIZE:
        *number = time_max(facts->bytes, 0);
        return facts->fields & MPELOG_HAS_BYTES;
    default:
        return false;
    }
}

static const char *text_of(enum key_kind kind, int64_t number, char room[VALUE_ROOM]) {
    const char *word = kind == KEY_RANK || kind == KEY_PEER ? rank_word((int32_t)number) : NULL;
    if (word)
        return word;
    snprintf(room, VALUE_ROOM, "%" PRId64, number);
    return room;
}

const char *record_key_value(const struct criteria *criteria, enum key_kind kind,
                             const struct record_facts *facts, char room[VALUE_ROOM]) {
    int64_t number;
    if (kind == KEY_HOST)
        return criteria_host(criteria, facts->rank);
    if (!number_of(kind, facts, &number))
        return kind == KEY_FILE ? facts->file : NULL;
    if (kind == KEY_SIZE && number)
        number = INT64_C(1) << (63 - __builtin_clzll((uint64_t)number));
    return text_of(kind, number, room);
}

static bool text_meets(const char *text, const struct condition *condition) {
    return text && attribute_value_matches("string", text, condition->value);
}

bool record_key_meets(const struct criteria *criteria, const struct condition *condition,
                      const struct record_facts *facts) {
    enum key_kind kind = condition->key.kind;
    char room[VALUE_ROOM];
    int64_t number;
    if (!number_of(kind, facts, &number)) {
        const char *text = record_key_value(criteria, kind, facts, room);
        return text_meets(text, condition) ||
               (text && kind == KEY_FILE && text_meets(basename(text), condition));
    }
    if (condition->is_range)
        return number >= condition->least && number <= condition->most;
    return text_meets(text_of(kind, number, room), condition) ||
           (kind == KEY_COMM && text_meets(criteria_comm_name(criteria, number), condition));
}

struct group_ranks group_ranks_new(const struct criteria *criteria, const struct groups *groups,
                                   const struct map *logged, struct error *error) {
    struct group_ranks ranks = {criteria, groups, MAP_OF(uint32_t)};
    size_t position = 0;
    for (uint64_t rank; criteria->hosts.count && map_next(logged, &position, &rank);) {
        const char *host = criteria_host(criteria, (int32_t)rank);
        uint32_t *count = host ? map_insert(&ranks.by_host, hash_span(0, span_of(host))) : NULL;
        if (count)
            ++*count;
        else if (host)
            fail_memory(error);
    }
    return ranks;
}

uint32_t group_ranks_of(const struct group_ranks *ranks, uint32_t group, size_t key_count) {
    const uint32_t *count = NULL;
    for (size_t index = 0; group != GROUP_OTHERS && index < key_count; index++) {
        enum key_kind kind = ranks->criteria->by[index].kind;
        if (kind == KEY_RANK)
            return 1;
        if (kind == KEY_HOST)
            count =
                map_find(&ranks->by_host, hash_span(0, groups_value(ranks->groups, group, index)));
    }
    return count ? *count : 0;
}
