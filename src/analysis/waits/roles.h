/* What each name of a log means to the analysis of waits. */
#pragma once

#include "analysis/waits/pattern.h"
#include "mpelog.h"

#include <stdbool.h>

enum role_kind { IGNORED, REGION, REGION_BY_TEXT, CALL, INIT, FINALIZE };

/* Whom the members of a collective need. */
enum shape { NOT_COLLECTIVE, ALL_TO_ALL, FROM_ROOT, TO_ROOT, FROM_LOWER, FROM_NEIGHBORS };

struct role {
    uint8_t kind, shape;
    uint8_t pattern;      /* of a wait for the last member */
    uint16_t operation;   /* the same for all forms of one collective */
    uint32_t region;      /* the number of a REGION, which the trace fills in */
    bool has_equal_parts; /* so if it moves data, a member cannot do without those it needs */
    bool is_openmp, is_parallel_region;
    bool is_barrier, is_nonblocking, is_persistent;
    bool is_tracers, is_users, is_io, is_poll, is_probe, is_abort;
    bool communicates;
    bool hides_partner; /* it may wait for a rank, but the log does not say for which */
    bool is_blocking_send, is_buffered_send;
    bool ends_polling; /* the polls just before it may have been for what it completes */
    bool is_aside;     /* it does not interrupt a run of polls */
    bool drives_mpi;   /* it moves other operations on, however short it is */
    bool takes_any;    /* it completes whichever of its requests is ready */
    bool is_local;     /* no network would make it faster */
};

struct role role_of_name(const mpelog_name *name);
