/* A selection of records by time, rank, name and kind. */
#ifndef MODEL_FILTER_H
#define MODEL_FILTER_H

#include "base/array.h"
#include "mpelog.h"

struct rank_range {
    int32_t first, last;
};

/* An empty list selects everything. */
struct filter {
    int64_t from_ns, until_ns; /* both belong to the window */
    uint32_t kinds;
    ARRAY_OF(struct rank_range) ranks;
    ARRAY_OF(char *) globs;
};

struct filter filter_everything(void);
/* Both return false if memory runs out. */
bool filter_add_ranks(struct filter *filter, int32_t first, int32_t last);
bool filter_add_glob(struct filter *filter, const char *glob);
void filter_free(struct filter *filter);

static inline bool filter_meets_time(const struct filter *filter, int64_t start, int64_t end) {
    return start <= filter->until_ns && end >= filter->from_ns;
}

bool filter_meets_ranks(const struct filter *filter, int32_t first, int32_t last);
bool filter_takes_name(const struct filter *filter, const char *name);

/* Reads "1.5s", "200 us" or "0". A number needs a unit unless it is 0. */
bool parse_time(const char *text, int64_t *ns);
/* Adds the ranks of a list such as "0, 4-7". */
bool filter_parse_ranks(struct filter *filter, const char *text);

#endif
