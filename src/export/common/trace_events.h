/* Splits an export's records into trace events such as enter, leave, send and receive, each with
 * one time. They are sorted through the export's scratch directory, so memory stays bounded. */
#pragma once

#include "export/common/export.h"
#include "export/common/lanes.h"
#include "model/rules.h"

enum trace_event_kind {
    TRACE_ENTER,
    TRACE_LEAVE,   /* an open state has one too */
    TRACE_INSTANT, /* a record of an event or of a counter */
    TRACE_SEND,    /* of each message but an unmatched receive */
    TRACE_RECEIVE, /* of each but an unmatched send, even if the filter leaves out its receiver */
    TRACE_POST,    /* of a message's receive, at posted_ns */
    TRACE_COMPLETE /* of a send or another operation, at completed_ns */
};

struct trace_event {
    enum trace_event_kind kind;
    int64_t ns;
    int32_t rank; /* where it happens, so the receiver for TRACE_RECEIVE and TRACE_POST; not < 0 */
    uint32_t thread;
    uint32_t lane;   /* of lanes.h for TRACE_ENTER and TRACE_LEAVE, else 0 */
    uint64_t serial; /* the record's place in the query, from 0 */
    mpelog_record record;
};

/* With neither, events come by time. At one time, receives come first, then the ends of states from
 * the inside out, then whatever starts, in the order of queries. So a message lies within its
 * calls. The end of a record with no length follows its start. */
enum trace_event_option {
    TRACE_BY_LANE = 1 << 0,       /* by rank, thread and lane first */
    TRACE_WITH_REQUESTS = 1 << 1, /* TRACE_POST and TRACE_COMPLETE as well */
    /* Polls that were folded side by side share out their time, and follow each other. */
    TRACE_POLLS_IN_TURN = 1 << 2
};

struct trace_events;

/* Reads all the records. After a failure, which is in the export's error, there are no events.
 * `apart` may be NULL. States whose names are its keys get the lanes from FIRST_LANE_APART on. */
struct trace_events *trace_events_open(const struct export *export, unsigned options,
                                       const struct map *apart);
/* The times of the first event and the last, or 0 if there are none. */
struct interval trace_events_extent(const struct trace_events *events);
/* The event lasts until the next call. NULL ends them, and comes early if the export has failed. */
const struct trace_event *trace_events_next(struct trace_events *events);
void trace_events_close(struct trace_events *events);
