/* What the user's event numbers mean. Any rank may describe a number, before or after its use; a
 * rank's own last description comes first, and then the lowest rank's. */
#pragma once

#include "clog/definitions.h"
#include "merge/load/names.h"

/* What logging one event number does on one rank. */
struct event_type {
    bool starts_state, ends_state, is_event;
    int32_t end_number; /* of the state that it starts */
    uint32_t name;      /* index of that state's name, or the event's */
    uint32_t ended_name;
    int32_t ended_number;          /* the start of the state that it ends */
    uint32_t format, ended_format; /* for formatted_text */
};

/* An empty map of descriptions, as a rank and the whole job have. */
struct map descriptions_empty(void);
void descriptions_add(struct map *descriptions, struct names *names,
                      const struct clog_definition *definition);
/* Offers a rank's descriptions for descriptions_share, which leaves the whole job's in `shared`. */
void descriptions_offer(const struct map *own, int32_t rank, const struct names *names,
                        struct items *offers);
void descriptions_share(struct worker *worker, struct items *offers, struct names *names,
                        struct map *shared);

/* Fills `event_types`, a map of struct event_type by number, for one rank. */
void event_types_resolve(struct map *event_types, const struct map *own, const struct map *shared,
                         struct names *names);
/* A number that nobody described is an event named after it. NULL on failure. */
const struct event_type *event_type_of(struct map *event_types, int32_t number,
                                       struct names *names);

/* The text that an event was logged with, by one of its type's formats. It lasts as long as `room`
 * stays as it is. */
const char *formatted_text(struct bytes *room, struct span logged, uint32_t format,
                           struct names *names);
