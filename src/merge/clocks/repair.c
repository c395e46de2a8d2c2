/* Stage 4: where a receive ends before its send starts, the receiver's clock is lifted to the send.
 * The lift then falls by 1/1024 of the time that passes, which outruns the drift of real clocks.
 * If rounds go by and messages still run backwards, it is made to fall faster. */
#include "base/disk.h"
#include "base/files.h"
#include "merge/job.h"

#include <sys/mman.h>
#include <unistd.h>

enum { GENTLE_FALL_BITS = 10, ROUNDS_AT_EACH_FALL = 16, PEAKS_PER_WRITE = 512 };

struct peak_file {
    struct job *job;
    int file;
    size_t count;
    struct peak pending[PEAKS_PER_WRITE];
};

static void write_buffered(struct peak_file *out) {
    struct scratch *scratch = &out->job->worker.scratch;
    size_t first = (out->count - 1) / PEAKS_PER_WRITE * PEAKS_PER_WRITE;
    /* A disk that the rank logs have filled refuses even the first peaks. */
    if (out->file < 0) {
        out->file = file_open_scratch(scratch->directory);
        if (scratch->spare_directory &&
            !disk_write_sparing(out->file, out->pending, sizeof out->pending, 0)) {
            close(out->file);
            out->file = file_open_scratch(scratch->spare_directory);
        }
    }
    if (out->file < 0 ||
        !disk_write_sparing(out->file, out->pending, (out->count - first) * sizeof(struct peak),
                            first * sizeof(struct peak)))
        fail_errno(scratch->error, "cannot write scratch data in %s", scratch->directory);
}

static void add_peak(struct peak_file *out, struct peak peak) {
    out->pending[out->count++ % PEAKS_PER_WRITE] = peak;
    if (out->count % PEAKS_PER_WRITE == 0)
        write_buffered(out);
}

void unmap_peaks(struct job *job) {
    if (job->mapped_peaks)
        munmap(job->mapped_peaks, job->mapped_peak_count * sizeof(struct peak));
    job->mapped_peaks = NULL;
}

/* There may be a peak for each message, so they stay in a file. */
static void map_peaks(struct peak_file *out) {
    struct job *job = out->job;
    if (out->count % PEAKS_PER_WRITE != 0)
        write_buffered(out);
    if (out->count > 0 && !job->worker.error.failed) {
        void *peaks =
            mmap(NULL, out->count * sizeof(struct peak), PROT_READ, MAP_PRIVATE, out->file, 0);
        if (peaks == MAP_FAILED)
            fail_errno(&job->worker.error, "cannot map scratch data");
        else
            job->mapped_peaks = peaks;
        job->mapped_peak_count = out->count;
    }
    if (out->file >= 0)
        close(out->file);
    const struct peak *next = job->mapped_peaks;
    for (struct rank_log *log = job->logs; log < job->logs + job->rank_count; log++) {
        log->lift.peaks = next;
        if (next)
            next += log->lift.count;
        else
            log->lift.count = 0;
    }
}

static void add_old_peaks(struct job *job, struct sorter *peaks) {
    for (struct rank_log *log = job->logs; log < job->logs + job->rank_count; log++) {
        for (size_t index = 0; index < log->lift.count; index++) {
            struct peak peak = log->lift.peaks[index];
            sorter_add(peaks, (int64_t[PEAK_WORDS]){log->rank, peak.at_ns, peak.height_ns},
                       NO_BLOB);
        }
        log->lift.count = 0;
    }
    unmap_peaks(job);
}

void repair_clocks(struct job *job, int round) {
    job_progress(job, "repairing clocks", 0);
    unsigned fall_bits = GENTLE_FALL_BITS - 3 * (unsigned)(round / ROUNDS_AT_EACH_FALL);
    struct sorter peaks = router_deliver(&job->peaks);
    add_old_peaks(job, &peaks);
    sorter_finish(&peaks);
    struct peak_file out = {.job = job, .file = -1};
    struct peak last = {0};
    for (const struct item *item; !job->worker.error.failed && (item = sorter_next(&peaks));) {
        struct lift *lift = &job_log(job, (int32_t)item->words[PEAK_RANK])->lift;
        struct peak peak = {item->words[PEAK_AT], item->words[PEAK_HEIGHT]};
        if (lift->count > 0 && peak.height_ns <= peak_height_at(last, peak.at_ns, fall_bits))
            continue;
        add_peak(&out, peak);
        last = peak;
        lift->count++;
        lift->fall_bits = fall_bits;
    }
    sorter_free(&peaks);
    map_peaks(&out);
}
