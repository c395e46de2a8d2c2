/* One small run of two ranks in each of MPE's formats, with most kinds of record. */
#include "mpe_formats/clog2.h"
#include "seeds.h"

#include <endian.h>
#include <stdio.h>

enum { BLOCK_SIZE = 1024, MARKER_SIZE = 24, SEND = -101, RECEIVE = -102 };

struct seeder {
    struct bytes *seed;
    size_t blocks_start;
    bool is_merged;
    double seconds;
};

static uint64_t bits_of(double seconds) {
    uint64_t bits;
    memcpy(&bits, &seconds, sizeof bits);
    return bits;
}

static void fill_block(struct seeder *seeder) {
    while ((seeder->seed->size - seeder->blocks_start) % BLOCK_SIZE && !seeder->seed->failed)
        bytes_append(seeder->seed, "", 1);
}

static bool has_room(const struct seeder *seeder, size_t size) {
    return (seeder->seed->size - seeder->blocks_start) % BLOCK_SIZE + size + MARKER_SIZE <
           BLOCK_SIZE;
}

static void append_clog2(struct seeder *seeder, struct clog2_record record) {
    size_t size = clog2_record_size(record.type);
    seeder->seconds += 0.001;
    record.seconds = bits_of(record.type == CLOG2_END_LOG ? CLOG2_LAST_SECONDS : seeder->seconds);
    if (seeder->is_merged) {
        clog2_swap_body(&record, record.type);
        clog2_swap_header(&record);
    }
    bytes_append(seeder->seed, &record, size);
}

static void put_clog2(struct seeder *seeder, int32_t type, int32_t comm, int32_t rank,
                      struct clog2_record record) {
    if (!has_room(seeder, clog2_record_size(type))) {
        append_clog2(seeder, (struct clog2_record){.type = CLOG2_END_BLOCK});
        fill_block(seeder);
    }
    record.type = type;
    record.comm = comm;
    record.rank = rank;
    append_clog2(seeder, record);
}

static void put_made(struct seeder *seeder, int32_t kind, int32_t comm, int32_t place,
                     int32_t rank) {
    put_clog2(seeder, CLOG2_COMM_EVENT, 0, rank,
              (struct clog2_record){.made = {kind, comm, place, rank, {(uint8_t)comm}}});
}

/* Each rank sends over an intercommunicator between the two, and rank 0 on a reversed world too. */
static void put_clog2_rank(struct seeder *seeder, int32_t rank) {
    int32_t own = 1 + rank, other = 2 - rank, inter = seeder->is_merged ? own : 3 + rank;
    put_clog2(seeder, CLOG2_TIME_SHIFT, 0, rank, (struct clog2_record){.shift = bits_of(0.0001)});
    put_made(seeder, CLOG2_WORLD_MADE, 0, rank, rank);
    put_made(seeder, CLOG2_SELF_MADE, own, 0, rank);
    put_made(seeder, CLOG2_INTERCOMM_MADE, 3 + rank, 0, rank);
    put_made(seeder, CLOG2_LOCAL_SIDE, own, 0, rank);
    put_made(seeder, CLOG2_REMOTE_SIDE, other, -1, rank);
    put_made(seeder, CLOG2_INTRACOMM_MADE, 5, 1 - rank, rank);
    put_clog2(seeder, CLOG2_STATE_DEFINITION, 0, rank,
              (struct clog2_record){.state = {300, 600, 601, 0, {"red", "work", "%d %s %E"}}});
    put_clog2(seeder, CLOG2_BARE_EVENT, 0, rank, (struct clog2_record){.event.number = -10});
    put_clog2(seeder, CLOG2_CARGO_EVENT, 0, rank,
              (struct clog2_record){.event = {600, 0, {0, 0, 0, 7, 0, 2, 'h', 'i', 0x40, 4}}});
    put_clog2(seeder, CLOG2_BARE_EVENT, 5, 1 - rank, (struct clog2_record){.event.number = 162});
    put_clog2(seeder, CLOG2_MESSAGE, inter, 0,
              (struct clog2_record){.message = {rank ? RECEIVE : SEND, other, 0, 1, 8}});
    put_clog2(seeder, CLOG2_MESSAGE, 5, 1 - rank,
              (struct clog2_record){.message = {rank ? RECEIVE : SEND, 5, rank, 1, 8}});
    put_clog2(seeder, CLOG2_BARE_EVENT, 5, 1 - rank, (struct clog2_record){.event.number = 163});
    put_clog2(seeder, CLOG2_BARE_EVENT, 0, rank, (struct clog2_record){.event.number = 601});
    put_clog2(seeder, CLOG2_EVENT_DEFINITION, 0, rank,
              (struct clog2_record){.solo = {5000, 0, {"#102030", "mark", ""}}});
    put_clog2(seeder, CLOG2_CARGO_EVENT, 0, rank,
              (struct clog2_record){.event = {5000, 0, "text"}});
}

static void put_clog2_file(struct seeder *seeder, int32_t first_rank, int32_t last_rank) {
    char preamble[CLOG2_PREAMBLE_SIZE] = "";
    const char *flag = seeder->is_merged ? "TRUE " : "FALSE";
    snprintf(preamble, sizeof preamble,
             CLOG2_VERSION
             "|a|%s|b|%s|c|%d|d|4|e|2|f|2|g|0|h|600|i|-10|j|5000|k|300|l|2|m|2|n|1|o|0|"
             "1073741824|0",
             flag, flag, BLOCK_SIZE);
    for (char *at = preamble; (at = strchr(at, '|'));)
        *at++ = 0;
    bytes_append(seeder->seed, preamble, sizeof preamble);
    seeder->blocks_start = seeder->seed->size;
    for (int32_t rank = first_rank; rank <= last_rank; rank++)
        put_clog2_rank(seeder, rank);
    append_clog2(seeder, (struct clog2_record){.type = CLOG2_END_LOG});
}

/* `text` lies 16 bytes into the body, and `name` 40. */
static void put_clog(struct seeder *seeder, int32_t type, int32_t rank, const int32_t numbers[3],
                     const char *text, const char *name) {
    size_t size = type == 1 ? 56 : type == 6 ? 80 : MARKER_SIZE;
    struct {
        uint64_t seconds;
        uint32_t header[4], numbers[4];
        char text[24], name[16];
    } record = {.seconds = htobe64(bits_of(seeder->seconds += 0.001)),
                .header = {htobe32((uint32_t)type), htobe32(size / 8), htobe32((uint32_t)rank)}};
    for (size_t index = 0; index < 3; index++)
        record.numbers[index] = htobe32((uint32_t)numbers[index]);
    snprintf(record.text, sizeof record.text, "%s", text);
    snprintf(record.name, sizeof record.name, "%s", name);
    bytes_append(seeder->seed, &record, size);
    if (type < 0)
        fill_block(seeder);
}

static void put_clog_file(struct seeder *seeder) {
    for (int32_t rank = 0; rank < 2; rank++) {
        put_clog(seeder, 1, rank, (int32_t[3]){500, 7}, "start", "");
        put_clog(seeder, 1, rank, (int32_t[3]){163, 1}, "", "");
        put_clog(seeder, 1, rank, (int32_t[3]){rank ? RECEIVE : SEND, 1 - rank}, "1 8", "");
        put_clog(seeder, 1, rank, (int32_t[3]){rank ? RECEIVE : SEND, 1 - rank}, "2 8", "");
        put_clog(seeder, 1, rank, (int32_t[3]){164, 2}, "", "");
        put_clog(seeder, 1, rank, (int32_t[3]){501}, "", "");
        put_clog(seeder, -1, 0, (int32_t[3]){0}, "", "");
    }
    put_clog(seeder, 6, 0, (int32_t[3]){200, 500, 501}, "red:vlines3", "work");
    put_clog(seeder, 6, 0, (int32_t[3]){201, 163, 164}, "seagreen:gray", "SENDRECV");
    put_clog(seeder, -2, 0, (int32_t[3]){0}, "", "");
}

void seed_mpe_files(enum seed_format format, struct bytes *seed) {
    static const char alog[] = "-1 0 0 0 0 0 seed\n-2 0 0 13 0 0\n-3 0 0 2 0 0\n-11 0 0 0 0 100\n"
                               "-9 0 0 9 0 0 mark\n-10 0 0 9 0 0 step %d\n"
                               "-13 0 1 2 0 0 Red:gray work\n-13 0 163 164 0 0 blue SENDRECV\n"
                               "1 0 0 7 0 1 start\n1 1 1 0 0 2\n163 0 0 1 0 3\n163 1 0 1 0 3\n"
                               "-101 0 0 1 0 4 1 8\n-101 1 0 0 0 5 1 8\n-102 0 0 1 0 6 1 8\n"
                               "-102 1 0 0 0 7 1 8\n164 0 0 2 0 8\r\n164 1 0 2 0 9\n"
                               "9\t1\t0\t3\t1\t0\n2 0 0 0 1 5 end\n2 1 1 0 1 6";
    struct seeder seeder = {.seed = seed, .is_merged = format == SEED_CLOG2};
    if (format == SEED_CLOG2) {
        put_clog2_file(&seeder, 0, 1);
    } else if (format == SEED_CLOG2_RANKS) {
        put_clog2_file(&seeder, 0, 0);
        put_clog2_file(&seeder, 1, 1);
    } else if (format == SEED_CLOG) {
        put_clog_file(&seeder);
    } else {
        bytes_append(seed, alog, strlen(alog));
    }
}
