/* The bytes that a rank sends and receives in a collective, counted as Score-P does: as though
 * each block went straight to every rank that needs it, the rank itself included. Scalasca takes
 * a rank that sends or receives 0 bytes to have no part in that half of the operation. */
#pragma once

#include "mpelog.h"

#include <otf2/otf2.h>
#include <stdbool.h>

/* A rank's part in a communicator. */
struct membership {
    bool is_between_groups;
    uint64_t peers; /* all members, or those of the other group */
    uint64_t place; /* its own number */
};

struct volume {
    uint64_t sent, received;
    bool is_estimate; /* `received` is, as the log does not have it */
};

struct volume volume_of(OTF2_CollectiveOp operation, const mpelog_record *call,
                        struct membership own);
