/* Translates the table of MPI calls into OTF2's region roles and operations. */
#pragma once

#include "mpelog.h"

#include <otf2/otf2.h>
#include <stdbool.h>

enum call_action {
    CALL_PLAIN,
    CALL_COLLECTIVE,
    CALL_NEIGHBORHOOD, /* a collective for which OTF2 has no operation */
    CALL_PUT,
    CALL_GET,
    CALL_ATOMIC,
    CALL_FENCE,
    CALL_READ,
    CALL_WRITE
};

struct call_meaning {
    enum call_action action;
    OTF2_RegionRole role;
    uint8_t operation; /* an OTF2_CollectiveOp or OTF2_RmaAtomicType */
    bool is_nonblocking;
    bool is_persistent; /* its state only prepares, and each start is an event */
    bool is_collective; /* of a file call */
};

struct call_meaning call_meaning_of(const mpelog_name *name);
