/* Workers keep their finished sections until worker 0, which alone sees the file, calls for them.
 */
#include "merge/job.h"

static bool keep_section(void *context, const uint8_t *section, size_t size) {
    struct job *job = context;
    uint64_t length = size;
    tape_write(&job->sections, &length, sizeof length);
    tape_write(&job->sections, section, size);
    return !job->worker.error.failed;
}

void output_open(struct job *job) {
    job->sink = (struct slog_sink){keep_section, job};
    if (job->worker.index == 0)
        job->writer = slog_writer_create(job->request->output, &job->worker.error);
    if (!job->writer)
        return;
    job->sink = slog_writer_sink(job->writer);
    slog_writer_draft(job->writer)->claim = job->request->claim;
    slog_writer_draft(job->writer)->leaves_reserve = job->request->leaves_reserve;
}

static void write_whole_sections(struct job *job, struct bytes *pending) {
    size_t done = 0;
    for (uint64_t length; pending->size - done >= sizeof length; done += sizeof length + length) {
        memcpy(&length, pending->data + done, sizeof length);
        if (pending->size - done - sizeof length < length)
            break;
        if (!job->worker.error.failed)
            job->sink.put(job->sink.context, pending->data + done + sizeof length, length);
    }
    if (done > 0) {
        pending->size -= done;
        memmove(pending->data, pending->data + done, pending->size);
    }
}

static void write_sections_of(struct job *job, int from, struct bytes *pending) {
    struct span piece;
    pending->size = 0;
    do {
        piece = worker_exchange(&job->worker, TRANSPORT_NOBODY, NO_BLOB, from);
        bytes_append(pending, piece.data, piece.size);
        if (pending->failed)
            fail_memory(&job->worker.error);
        else
            write_whole_sections(job, pending);
    } while (piece.size == TRANSPORT_MAX_SIZE);
}

void output_gather(struct job *job) {
    struct worker *worker = &job->worker;
    if (worker->index > 0) {
        worker_exchange(worker, TRANSPORT_NOBODY, NO_BLOB, 0);
        worker_exchange_tapes(worker, 0, &job->sections, TRANSPORT_NOBODY, NULL);
        return;
    }
    struct bytes pending = {0};
    for (int from = 1; from < worker->count; from++) {
        job_progress(job, "writing the file", (double)from / worker->count);
        worker_exchange(worker, from, NO_BLOB, TRANSPORT_NOBODY);
        write_sections_of(job, from, &pending);
    }
    bytes_free(&pending);
}
