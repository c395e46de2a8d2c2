/* The keys whose values come from a record itself: where it ran, and the arguments of its call. */
#pragma once

#include "analysis/context/criteria.h"
#include "analysis/context/groups.h"
#include "model/rules.h"

#define NO_THREAD UINT32_MAX

/* What those keys, and the keys of sites, look at. A stretch of time has only the first two. */
struct record_facts {
    int32_t rank;
    uint32_t thread; /* or NO_THREAD */
    uint32_t fields; /* MPELOG_HAS_ bits for the next three */
    int32_t peer;
    int64_t comm, bytes;
    const char *file; /* or NULL */
    uint64_t site;
    bool is_sample;
};

static inline struct record_facts facts_of(const mpelog_file *log, const mpelog_record *record) {
    bool has_file = record->fields & MPELOG_HAS_TEXT &&
                    mpelog_name_at(log, record->name)->family == MPELOG_FAMILY_IO;
    return (struct record_facts){.rank = record->rank,
                                 .thread = record->thread,
                                 .fields = record->fields &
                                           (MPELOG_HAS_PEER | MPELOG_HAS_COMM | MPELOG_HAS_BYTES),
                                 .peer = record->peer,
                                 .comm = record->comm,
                                 .bytes = record->bytes,
                                 .file = has_file ? record->text : NULL,
                                 .site = record->site,
                                 .is_sample = is_sample(record)};
}

/* NULL if it has none. A size is rounded down to a power of two. */
const char *record_key_value(const struct criteria *criteria, enum key_kind kind,
                             const struct record_facts *facts, char room[VALUE_ROOM]);
bool record_key_meets(const struct criteria *criteria, const struct condition *condition,
                      const struct record_facts *facts);

/* Least, mean and most are over the ranks that can be in a group: one if the criteria group by
 * rank, and those of its host if by host. */
struct group_ranks {
    const struct criteria *criteria;
    const struct groups *groups;
    struct map by_host; /* counts, by a hash of its name */
};

/* Takes the set of logged_ranks. Free `by_host`. */
struct group_ranks group_ranks_new(const struct criteria *criteria, const struct groups *groups,
                                   const struct map *logged, struct error *error);
/* By the group's first `key_count` keys. 0 stands for all ranks. */
uint32_t group_ranks_of(const struct group_ranks *ranks, uint32_t group, size_t key_count);
