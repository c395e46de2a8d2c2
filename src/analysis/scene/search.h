/* Finds the next or previous record whose name or text matches, a bounded step at a time. */
#pragma once

#include "analysis/scene/source.h"

/* A place between records, in the order of queries: after all that start before `start_ns`, and
 * after the first `passed` matches that start at it. {t, 0} begins a search at the time t. */
struct search_place {
    int64_t start_ns;
    uint64_t passed;
};

struct search_request {
    const char *text; /* a part of a name, a text or an end text, in any case of ASCII letters */
    struct search_place place;
    bool is_backward;
    int32_t first_rank, last_rank;
    const bool *hidden; /* NULL, or a flag for each name that never matches */
};

enum search_outcome {
    SEARCH_FOUND,
    SEARCH_UNFINISHED, /* the budget is spent; ask again from the place given */
    SEARCH_AT_END
};

struct search_result {
    enum search_outcome outcome;
    mpelog_record record; /* if found; its texts last until the source's next search */
    /* Where to go on from, backward and forward. They differ only if a record was found. */
    struct search_place before, after;
};

bool search_step(struct scene_source *source, const struct search_request *request,
                 struct search_result *result, struct error *error);
