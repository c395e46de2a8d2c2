#include "merge/emit/output.h"

static bool keep_section(void *context, const uint8_t *section, size_t size) {
    struct merge_output *output = context;
    uint64_t length = size;
    tape_write(&output->sections, &length, sizeof length);
    tape_write(&output->sections, section, size);
    return !output->worker->error.failed;
}

void merge_output_open(struct merge_output *output, struct worker *worker, const char *path,
                       struct name_claim *claim, bool leaves_reserve) {
    *output =
        (struct merge_output){worker, {keep_section, output}, .sections.scratch = &worker->scratch};
    if (worker->index == 0)
        output->writer = slog_writer_create(path, &worker->error);
    if (!output->writer)
        return;
    output->sink = slog_writer_sink(output->writer);
    slog_writer_draft(output->writer)->claim = claim;
    slog_writer_draft(output->writer)->leaves_reserve = leaves_reserve;
}

static void write_whole_sections(struct merge_output *output, struct bytes *pending) {
    size_t done = 0;
    for (uint64_t length; pending->size - done >= sizeof length; done += sizeof length + length) {
        memcpy(&length, pending->data + done, sizeof length);
        if (pending->size - done - sizeof length < length)
            break;
        if (!output->worker->error.failed)
            output->sink.put(output->sink.context, pending->data + done + sizeof length, length);
    }
    if (done > 0) {
        pending->size -= done;
        memmove(pending->data, pending->data + done, pending->size);
    }
}

static void write_sections_of(struct merge_output *output, int from, struct bytes *pending) {
    struct span piece;
    pending->size = 0;
    do {
        piece = worker_exchange(output->worker, TRANSPORT_NOBODY, NO_BLOB, from);
        bytes_append(pending, piece.data, piece.size);
        if (pending->failed)
            fail_memory(&output->worker->error);
        else
            write_whole_sections(output, pending);
    } while (piece.size == TRANSPORT_MAX_SIZE);
}

static void gather_sections(struct merge_output *output) {
    struct worker *worker = output->worker;
    if (worker->index > 0) {
        worker_exchange(worker, TRANSPORT_NOBODY, NO_BLOB, 0);
        worker_exchange_tapes(worker, 0, &output->sections, TRANSPORT_NOBODY, NULL);
        return;
    }
    struct bytes pending = {0};
    for (int from = 1; from < worker->count; from++) {
        worker_progress(worker, "writing the file", (double)from / worker->count);
        worker_exchange(worker, from, NO_BLOB, TRANSPORT_NOBODY);
        write_sections_of(output, from, &pending);
    }
    bytes_free(&pending);
}

void merge_output_finish(struct merge_output *output, uint64_t *file_size) {
    gather_sections(output);
    if (no_worker_failed(output->worker) && output->writer) {
        slog_writer_finish(output->writer, file_size);
        output->writer = NULL;
    }
}

void merge_output_free(struct merge_output *output) {
    slog_writer_abandon(output->writer);
    tape_free(&output->sections);
}
