/* What a bin of the preview holds for one name. A row of the preview table, mpelog_share, is these
 * amounts together with the place of the bin. */
#pragma once

#include "base/varint.h"
#include "model/record.h"

struct amounts {
    uint32_t name;
    int64_t ns; /* exclusive */
    uint64_t events, readings;
    int64_t least, most; /* of the readings */
};

static inline void amounts_add(struct amounts *sum, const struct amounts *more) {
    sum->ns = wrapping_add(sum->ns, more->ns);
    sum->events += more->events;
    if (more->readings == 0)
        return;
    sum->least = sum->readings ? time_min(sum->least, more->least) : more->least;
    sum->most = sum->readings ? time_max(sum->most, more->most) : more->most;
    sum->readings += more->readings;
}

/* Takes an event or a counter. */
static inline struct amounts amounts_of_instant(const mpelog_record *record) {
    if (record->kind == MPELOG_EVENT)
        return (struct amounts){.name = record->name, .events = 1};
    return (struct amounts){
        .name = record->name, .readings = 1, .least = record->value, .most = record->value};
}

static inline struct amounts amounts_of_share(const mpelog_share *row) {
    return (struct amounts){row->name,     row->exclusive_ns, row->events,
                            row->readings, row->least,        row->most};
}

static inline mpelog_share share_with(mpelog_share row, const struct amounts *amounts) {
    row.name = amounts->name;
    row.exclusive_ns = amounts->ns;
    row.events = amounts->events;
    row.readings = amounts->readings;
    row.least = amounts->least;
    row.most = amounts->most;
    return row;
}
