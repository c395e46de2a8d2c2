/* Where a receive ends before its send starts, the receiver's clock jumps forward to the send.
 * The jump then decays by 1/1024 of the time that passes, which outruns the drift of real clocks.
 * If rounds go by and messages still run backwards, it is made to decay faster. */
#include "base/disk.h"
#include "base/files.h"
#include "merge/clocks/correct.h"

#include <sys/mman.h>
#include <unistd.h>

enum { GENTLE_DECAY_BITS = 10, ROUNDS_AT_EACH_DECAY = 16, JUMPS_PER_WRITE = 512 };

struct jump_writer {
    struct scratch *scratch;
    int file;
    size_t count;
    struct clock_jump pending[JUMPS_PER_WRITE];
};

static void write_buffered(struct jump_writer *out) {
    struct scratch *scratch = out->scratch;
    size_t first = (out->count - 1) / JUMPS_PER_WRITE * JUMPS_PER_WRITE;
    /* A disk that the rank logs have filled refuses even the first jumps. */
    if (out->file < 0) {
        out->file = file_open_scratch(scratch->directory);
        if (scratch->spare_directory &&
            !disk_write_sparing(out->file, out->pending, sizeof out->pending, 0)) {
            close(out->file);
            out->file = file_open_scratch(scratch->spare_directory);
        }
    }
    if (out->file < 0 || !disk_write_sparing(out->file, out->pending,
                                             (out->count - first) * sizeof(struct clock_jump),
                                             first * sizeof(struct clock_jump)))
        fail_errno(scratch->error, "cannot write scratch data in %s", scratch->directory);
}

static void add_jump(struct jump_writer *out, struct clock_jump jump) {
    out->pending[out->count++ % JUMPS_PER_WRITE] = jump;
    if (out->count % JUMPS_PER_WRITE == 0)
        write_buffered(out);
}

void jump_file_free(struct jump_file *mapped) {
    if (mapped->jumps)
        munmap(mapped->jumps, mapped->count * sizeof(struct clock_jump));
    mapped->jumps = NULL;
}

/* There may be a jump for each message, so they stay in a file. */
static void map_jumps(struct jump_writer *out, struct rank_logs *logs, struct jump_file *mapped) {
    if (out->count % JUMPS_PER_WRITE != 0)
        write_buffered(out);
    if (out->count > 0 && !out->scratch->error->failed) {
        void *jumps = mmap(NULL, out->count * sizeof(struct clock_jump), PROT_READ, MAP_PRIVATE,
                           out->file, 0);
        if (jumps == MAP_FAILED)
            fail_errno(out->scratch->error, "cannot map scratch data");
        else
            mapped->jumps = jumps;
        mapped->count = out->count;
    }
    if (out->file >= 0)
        close(out->file);
    const struct clock_jump *next = mapped->jumps;
    for (struct rank_log *log = logs->begin; log < logs->end; log++) {
        log->amortization.jumps = next;
        if (next)
            next += log->amortization.count;
        else
            log->amortization.count = 0;
    }
}

static void add_old_jumps(struct rank_logs *logs, struct sorter *jumps) {
    for (struct rank_log *log = logs->begin; log < logs->end; log++) {
        for (size_t index = 0; index < log->amortization.count; index++) {
            struct clock_jump jump = log->amortization.jumps[index];
            sorter_add(jumps, (int64_t[VIOLATION_WORDS]){log->rank, jump.at_ns, jump.height_ns},
                       NO_BLOB);
        }
        log->amortization.count = 0;
    }
}

void repair_clocks(struct worker *worker, struct rank_logs *logs, struct router *violations,
                   int round, struct jump_file *mapped) {
    worker_progress(worker, "repairing clocks", 0);
    unsigned decay_bits = GENTLE_DECAY_BITS - 3 * (unsigned)(round / ROUNDS_AT_EACH_DECAY);
    struct sorter jumps = router_deliver(violations);
    add_old_jumps(logs, &jumps);
    jump_file_free(mapped);
    sorter_finish(&jumps);
    struct jump_writer out = {.scratch = &worker->scratch, .file = -1};
    struct clock_jump last = {0};
    for (const struct item *item; !worker->error.failed && (item = sorter_next(&jumps));) {
        struct amortization *amortization =
            &log_of(logs, (int32_t)item->words[VIOLATION_RANK])->amortization;
        struct clock_jump jump = {item->words[VIOLATION_AT], item->words[VIOLATION_HEIGHT]};
        if (amortization->count > 0 &&
            jump.height_ns <= jump_height_at(last, jump.at_ns, decay_bits))
            continue;
        add_jump(&out, jump);
        last = jump;
        amortization->count++;
        amortization->decay_bits = decay_bits;
    }
    sorter_free(&jumps);
    map_jumps(&out, logs, mapped);
}
