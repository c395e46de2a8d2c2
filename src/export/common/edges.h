/* Turns an export's records into instants, for formats that log a start and an end apart. They are
 * sorted through the export's scratch directory, so memory stays bounded. */
#ifndef EXPORT_COMMON_EDGES_H
#define EXPORT_COMMON_EDGES_H

#include "export/common/export.h"
#include "export/common/lanes.h"
#include "model/rules.h"

enum edge_kind {
    EDGE_ENTER,
    EDGE_LEAVE,   /* an open state has one too */
    EDGE_INSTANT, /* an event or a counter */
    EDGE_SEND,    /* of each message but an unmatched receive */
    EDGE_RECEIVE, /* of each but an unmatched send, even if the filter leaves out its receiver */
    EDGE_POST,    /* of a message's receive, at posted_ns */
    EDGE_COMPLETE /* of a send or another operation, at completed_ns */
};

struct edge {
    enum edge_kind kind;
    int64_t ns;
    int32_t rank; /* where it happens, so the receiver for EDGE_RECEIVE and EDGE_POST; not < 0 */
    uint32_t thread;
    uint32_t lane;   /* of lanes.h for EDGE_ENTER and EDGE_LEAVE, else 0 */
    uint64_t serial; /* the record's place in the query, from 0 */
    mpelog_record record;
};

/* With neither, edges come by time. At one time, receives come first, then the ends of states from
 * the inside out, then whatever starts, in the order of queries. So a message lies within its
 * calls. The end of a record with no length follows its start. */
enum edge_option {
    EDGES_BY_LANE = 1 << 0,       /* by rank, thread and lane first */
    EDGES_WITH_REQUESTS = 1 << 1, /* EDGE_POST and EDGE_COMPLETE as well */
    /* Polls that were folded side by side share out their time, and follow each other. */
    EDGES_POLLS_IN_TURN = 1 << 2
};

struct edges;

/* Reads all the records. After a failure, which is in the export's error, there are no edges.
 * `apart` may be NULL. States whose names are its keys get the lanes from FIRST_LANE_APART on. */
struct edges *edges_open(const struct export *export, unsigned options, const struct map *apart);
/* The times of the first edge and the last, or 0 if there are none. */
struct interval edges_extent(const struct edges *edges);
/* The edge lasts until the next call. NULL ends them, and comes early if the export has failed. */
const struct edge *edges_next(struct edges *edges);
void edges_close(struct edges *edges);

#endif
