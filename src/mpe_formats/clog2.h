/* The layout of MPE2's CLOG2 files, version 02.44: a preamble of strings, blocks of records, and a
 * table of communicators. A merged file is big-endian, and a rank's own is in its host's order. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define CLOG2_VERSION "CLOG-02.44"

/* Formats under which our export keeps a record's value apart from its text. */
#define CLOG2_VALUE_FORMAT "data=%d text=%s"
#define CLOG2_ZERO_FORMAT "data=0 text=%s"

enum {
    CLOG2_PREAMBLE_SIZE = 1024,
    CLOG2_OFFSET_UNIT = 1 << 30,
    CLOG2_LAST_SECONDS = 100000000, /* the time of a merged file's end marker */
    CLOG2_PAYLOAD_SIZE = 32,
    CLOG2_BUILT_IN_STATES = 300
};

enum clog2_type {
    CLOG2_END_LOG,
    CLOG2_END_BLOCK,
    CLOG2_STATE_DEFINITION,
    CLOG2_EVENT_DEFINITION,
    CLOG2_CONSTANT,
    CLOG2_BARE_EVENT,
    CLOG2_CARGO_EVENT,
    CLOG2_MESSAGE,
    CLOG2_COLLECTIVE,
    CLOG2_COMM_EVENT,
    CLOG2_SOURCE,
    CLOG2_TIME_SHIFT,
    CLOG2_TYPES
};

enum clog2_comm_event {
    CLOG2_WORLD_MADE = 0,
    CLOG2_SELF_MADE = 1,
    CLOG2_INTRACOMM_MADE = 100,
    CLOG2_LOCAL_SIDE = 101,
    CLOG2_REMOTE_SIDE = 102,
    CLOG2_INTERCOMM_MADE = 1000
};

struct clog2_display {
    char color[24], name[32], format[40];
};

struct clog2_record {
    uint64_t seconds; /* the bits of a double */
    int32_t comm, rank, thread, type;
    union {
        struct {
            int32_t id, start, end, unused;
            struct clog2_display display;
        } state;
        struct {
            int32_t number, unused;
            struct clog2_display display;
        } solo;
        struct {
            int32_t number, unused;
            uint8_t payload[CLOG2_PAYLOAD_SIZE];
        } event;
        struct {
            int32_t number, peer_comm, peer, tag, size;
        } message;
        struct {
            int32_t kind, comm, rank, world_rank;
            uint8_t identity[32];
        } made;
        uint64_t shift;
        int32_t integers[5];
    };
};

enum { CLOG2_HEADER_SIZE = offsetof(struct clog2_record, integers) };

static inline size_t clog2_record_size(int32_t type) {
    static const uint8_t sizes[CLOG2_TYPES] = {24, 24, 136, 128, 64, 32, 64, 48, 40, 72, 72, 32};
    return sizes[type];
}

/* These two change between the byte orders. */
static inline void clog2_swap_header(struct clog2_record *record) {
    record->seconds = __builtin_bswap64(record->seconds);
    record->comm = (int32_t)__builtin_bswap32((uint32_t)record->comm);
    record->rank = (int32_t)__builtin_bswap32((uint32_t)record->rank);
    record->thread = (int32_t)__builtin_bswap32((uint32_t)record->thread);
    record->type = (int32_t)__builtin_bswap32((uint32_t)record->type);
}

static inline void clog2_swap_body(struct clog2_record *record, int32_t type) {
    static const uint8_t integers[CLOG2_TYPES] = {0, 0, 3, 1, 2, 1, 1, 5, 3, 4, 2, 0};
    for (int index = 0; index < integers[type]; index++)
        record->integers[index] = (int32_t)__builtin_bswap32((uint32_t)record->integers[index]);
    if (type == CLOG2_TIME_SHIFT)
        record->shift = __builtin_bswap64(record->shift);
}
