/* An export's records as MPE's formats have them: numbered events in time order, in which a state
 * is a pair of numbers. They wait in scratch, so that a writer knows all definitions and counts
 * before the first event. What none of these formats holds is counted here. alog.c and clog2.c
 * then write those events, in the layouts that src/mpe_formats describes. */
#pragma once

#include "export/common/export.h"
#include "model/colors.h"
#include "spill/items.h"

/* MPE keeps the lower slots for MPI's calls, and the lowest of those for collectives. */
enum { NUMBERED_COLLECTIVE_SLOTS = 16, NUMBERED_BUILT_IN_SLOTS = 300 };
enum { NUMBERED_SEND = -101, NUMBERED_RECEIVE = -102 };

/* The two numbers of a state, or the one of an event. A state that is open several times at once
 * has several slots, as MPE's tools would pair its ends with the wrong starts. */
struct numbered_slot {
    const mpelog_name *name;
    uint32_t place; /* its first number is twice this, plus the format's base */
    bool is_state, has_texts, has_values, has_nonzero_values;
};

enum numbered_kind {
    NUMBERED_STARTS,
    NUMBERED_ENDS,
    NUMBERED_HAPPENS,
    NUMBERED_SENDS,
    NUMBERED_RECEIVES
};

struct numbered_event {
    enum numbered_kind kind;
    int64_t ns;
    int32_t rank;
    uint32_t thread;
    int64_t comm;                     /* 0 if it has none */
    const struct numbered_slot *slot; /* NULL for the end of a message */
    int32_t peer, tag;
    int64_t value; /* a message's bytes */
    struct span text;
};

/* Starts as zeros but for the first two fields. */
struct numbered {
    const struct export *export;
    bool has_comms; /* the format tells communicators apart */
    ARRAY_OF(struct numbered_slot) slots;
    uint32_t threads; /* the most in any rank */
    bool has_drawing; /* a state, an event or a whole message */

    struct scratch scratch;
    struct items items;
    struct item_reader reader;
    struct channel_ends *latest_pairs;
    struct numbered_event event;
    uint64_t events_read, misleading_ends;
};

bool numbered_gather(struct numbered *numbered);
/* Goes to the first event, as often as needed. */
void numbered_rewind(struct numbered *numbered);
/* The event lasts until the next call. NULL ends them. */
const struct numbered_event *numbered_next(struct numbered *numbered);
/* Counts what the last complete reading left out. */
void numbered_close(struct numbered *numbered);

/* A colour that MPE's viewers know. One that has to be replaced is counted as a loss. */
struct x11_color mpe_color_of(const struct export *export, const char *color);
