/* A selection of records by time, rank, name and kind. */
#pragma once

#include "base/array.h"
#include "model/name_words.h"
#include "mpelog.h"

struct rank_range {
    int32_t first, last;
};

struct name_glob {
    char *text;
    bool is_word; /* it goes by name_word_fits; else by equality or as a shell pattern */
    /* For a tool that tells of those that fit nothing: */
    bool is_met;   /* filter_takes_label sets it */
    bool is_split; /* later globs are its parts */
    size_t whole;  /* the index of the glob that it is a part of, or its own */
};

/* An empty list selects everything. */
struct filter {
    int64_t from_ns, until_ns; /* both belong to the window */
    uint32_t kinds;
    ARRAY_OF(struct rank_range) ranks;
    ARRAY_OF(struct name_glob) globs;
    bool names_outside; /* a glob asks for the time outside MPI */
    /* What only the default sources have added is left out, unless a glob asks for it. */
    bool hides_default;
};

struct filter filter_everything(void);
struct filter filter_without_default(void);
/* Both return false if memory runs out. */
bool filter_add_ranks(struct filter *filter, int32_t first, int32_t last);
bool filter_add_glob(struct filter *filter, const char *glob);
/* Sorts the ranges, and joins each with those that start within `reach` of its end. */
void filter_join_ranks(struct filter *filter, int32_t reach);
void filter_free(struct filter *filter);

static inline bool filter_meets_time(const struct filter *filter, int64_t start, int64_t end) {
    return start <= filter->until_ns && end >= filter->from_ns;
}

bool filter_meets_ranks(const struct filter *filter, int32_t first, int32_t last);
bool glob_fits(const struct name_glob *glob, const char *text, uint32_t family);
bool filter_takes_name(const struct filter *filter, const mpelog_name *name);
/* For what a tree shows: the text of a name of that family, or a label with NO_FAMILY. */
bool filter_takes_label(const struct filter *filter, const char *label, uint32_t family);

static inline bool filter_takes_outside(const struct filter *filter) {
    return filter->globs.count == 0 || filter->names_outside;
}

/* Reads "1.5s", "200 us" or "0". A number needs a unit unless it is 0. */
bool parse_time(const char *text, int64_t *ns);
/* Adds the ranks of a list such as "0, 4-7". */
bool filter_parse_ranks(struct filter *filter, const char *text);
