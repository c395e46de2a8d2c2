/* No rank log harms the merge, and whatever the merge writes can be read to its end. */
#include "clog/block.h"
#include "clog/finder.h"
#include "harness.h"
#include "integrity/check/check.h"

#include <unistd.h>

static const char merged_path[] = "merged.slog";

struct rank_files {
    struct bytes log, live;
};

static const uint8_t *find_piece(const uint8_t *at, const uint8_t *end) {
    for (; (size_t)(end - at) >= sizeof(struct fuzz_piece); at++) {
        uint32_t magic;
        memcpy(&magic, at, sizeof magic);
        if (magic == CLOG_BLOCK_MAGIC || magic == CLOG_SLOT_MAGIC)
            return at;
    }
    return end;
}

static void add_block(struct bytes *log, struct fuzz_piece piece, struct cursor records) {
    struct clog_block block = {.stream = (uint32_t)piece.stream,
                               .sequence = piece.sequence,
                               .identity = {.rank = piece.rank, .ranks = FUZZ_RANKS}};
    clog_block_seal(&block, records.at, cursor_left(&records));
    bytes_append(log, &block, sizeof block);
    bytes_append(log, records.at, block.size);
}

static void add_slot(struct bytes *live, struct fuzz_piece piece, struct cursor content) {
    enum { MOST_SLOTS = 4 };
    const uint8_t *fields = cursor_take(&content, FUZZ_SLOT_END - FUZZ_SLOT_START);
    size_t used = cursor_left(&content);
    if (!fields || used > CLOG_SLOT_CAPACITY || live->size == (size_t)MOST_SLOTS * CLOG_SLOT_SIZE ||
        !bytes_reserve(live, CLOG_SLOT_SIZE))
        return;
    struct clog_slot slot = {.magic = CLOG_SLOT_MAGIC,
                             .version = CLOG_VERSION,
                             .stream = (uint32_t)piece.stream,
                             .discarding = piece.is_discarding,
                             .identity = {.rank = piece.rank, .ranks = FUZZ_RANKS},
                             .position = (uint64_t)piece.sequence << CLOG_POSITION_BITS | used};
    uint8_t *place = memset(live->data + live->size, 0, CLOG_SLOT_SIZE);
    memcpy(place, &slot, sizeof slot);
    memcpy(place + FUZZ_SLOT_START, fields, FUZZ_SLOT_END - FUZZ_SLOT_START);
    memcpy(place + sizeof slot, content.at, used);
    live->size += CLOG_SLOT_SIZE;
}

void fuzz_write_rank_logs(const uint8_t *data, size_t size) {
    const uint8_t *end = data + size;
    struct rank_files files[FUZZ_RANKS] = {0};
    for (const uint8_t *at = find_piece(data, end), *next; at < end; at = next) {
        struct fuzz_piece piece;
        memcpy(&piece, at, sizeof piece);
        at += sizeof piece;
        next = find_piece(at, end);
        piece.rank %= FUZZ_RANKS;
        if (piece.magic == CLOG_BLOCK_MAGIC)
            add_block(&files[piece.rank].log, piece, cursor_over(at, (size_t)(next - at)));
        else
            add_slot(&files[piece.rank].live, piece, cursor_over(at, (size_t)(next - at)));
    }
    for (uint32_t rank = 0; rank < FUZZ_RANKS; rank++) {
        char log_path[PATH_MAX], live_path[PATH_MAX];
        clog_paths(".", rank, log_path, live_path);
        fuzz_write_file(log_path, &files[rank].log);
        fuzz_write_file(live_path, &files[rank].live);
        bytes_free(&files[rank].log);
        bytes_free(&files[rank].live);
    }
}

void fuzz_remove_rank_logs(void) {
    for (uint32_t rank = 0; rank < FUZZ_RANKS; rank++)
        clog_remove(".", rank);
}

/* Nonsense under good checksums may break the invariants, but not the form of the file. */
static const char *read_merged(void) {
    static struct error error;
    struct check_report report;
    error.failed = false;
    mpelog_file *log = mpelog_open(merged_path, error.text, sizeof error.text);
    bool is_read = log && check_log(log, &report, &error);
    mpelog_close(log);
    fuzz_read_all(merged_path);
    return is_read ? NULL : error.text;
}

const char *fuzz_rank_logs(const uint8_t *data, size_t size) {
    if (size == 0)
        return NULL;
    fuzz_write_rank_logs(data, size);
    struct clog_runs runs;
    clog_find_runs(&runs, (const char *const[]){"."}, 1, &(struct error){0});
    clog_runs_free(&runs);
    const char *problem =
        fuzz_merge(FUZZ_RANKS, 16, merged_path, &(struct error){0}) ? read_merged() : NULL;
    unlink(merged_path);
    fuzz_remove_rank_logs();
    return problem;
}
