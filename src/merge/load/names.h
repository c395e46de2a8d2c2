/* The names that a worker has met, and their ids in the file. */
#pragma once

#include "base/map.h"
#include "merge/transport/worker.h"
#include "slog/sink.h"

struct name {
    uint32_t family, id;
    bool is_used, is_default;
    char *text, *color;
};

struct names {
    struct error *error;
    ARRAY_OF(struct name) list;
    struct map index_by_hash;
};

/* What names_add returns once it has failed. It is in the list from the start. */
enum { NAME_UNKNOWN = 0 };

void names_start(struct names *names, struct error *error);
/* Returns the name's index in the list. The last colour given for it counts. */
uint32_t names_add(struct names *names, uint32_t family, struct span text, struct span color);
/* Gives the used names of all workers their ids. Worker 0 writes the display profile. */
void names_number(struct names *names, struct worker *worker, struct slog_sink sink);
void names_free(struct names *names);

/* Marks the name as used. Its id is right once names_number has run. */
static inline uint32_t names_use(struct names *names, uint32_t index) {
    if (index >= names->list.count)
        return 0;
    names->list.items[index].is_used = true;
    return names->list.items[index].id;
}
