/* The walk over blocks and timelines. */
#include "merge/load/losses.h"
#include "merge/scan/walker.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

void renew_meaning(struct walker *walker, unsigned entry) {
    interpret(walker->job, walker->log, blank_record(walker, MPELOG_STATE),
              &walker->decoder.entries[entry], &walker->meanings[entry]);
    walker->meanings[entry].version = walker->decoder.entry_versions[entry];
}

/* The end that an open state meets after a loss may be that of a later one. */
static void lose_block(struct walker *walker) {
    for (size_t index = 0; index < walker->open.count; index++)
        walker->open.items[index].flags = MPELOG_AMBIGUOUS;
    walker->log->has_losses = true;
    doubts_note_loss(&walker->doubts, walker->log, walker->latest_ns);
    walker->call.is_known = false;
}

static void walk_block(struct walker *walker, const struct item *block) {
    struct clog_found found = found_in_file(block);
    bool is_live = block->words[BLOCK_IS_LIVE];
    bool is_whole = is_live || clog_load(walker->file, &found, &walker->block);
    if (walker->block.failed)
        fail_memory(&walker->job->worker.error);
    if (is_whole)
        walk_records(walker, is_live ? cursor_over(block->blob.data, block->blob.size)
                                     : bytes_cursor(&walker->block));
    if (!is_whole || walker->decoder.cursor.overrun) {
        if (walker->visitor->counts_warnings)
            lose_malformed_block(walker->job, walker->log, block);
        lose_block(walker);
    }
}

static void enter_rank(struct walker *walker, struct rank_log *log) {
    struct job *job = walker->job;
    char log_path[PATH_MAX], live_path[PATH_MAX];
    clog_paths(log->directory, (uint32_t)log->rank, log_path, live_path);
    if (walker->file >= 0)
        close(walker->file);
    walker->file = open(log_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    walker->log = log;
    walker->stamper = (struct stamper){.log = log};
    log->last_ns = log->is_finished ? map_tick(walker, (uint64_t)log->finish_tick).ns : 0;
    roles_resolve(&walker->roles, &log->descriptions, &job->shared_descriptions, &job->names);
}

static void start_timeline(struct walker *walker, struct rank_log *log, uint32_t thread) {
    if (log != walker->log)
        enter_rank(walker, log);
    walker->thread = thread;
    walker->doubts = doubts_of_log(log);
    walker->call.is_known = false;
    walker->latest_ns = walker->poll_start_ns = -1;
    memset(walker->poll_ends, 0, sizeof walker->poll_ends);
    walker->open.count = walker->depth = 0;
    if (walker->visitor->start_timeline)
        walker->visitor->start_timeline(walker->context, log, thread);
}

/* A send that never returned may still have been received. */
static void end_timeline(struct walker *walker) {
    if (walker->latest_ns > walker->log->last_ns)
        walker->log->last_ns = walker->latest_ns;
    const struct open_state *top =
        walker->open.count ? &walker->open.items[walker->open.count - 1] : NULL;
    bool is_in_call = top && top->ender == ENDS_BY_RETURN &&
                      top->serial == walker->last_entered_serial &&
                      top->serial + 1 == walker->decoder.serial;
    if (is_in_call) {
        walker->call = (struct last_call){true, top->is_hidden, top->start, top->start, top->name};
        visit_start(walker, &walker->last_entered, top->serial);
        if (top->is_hidden && walker->visitor->hidden_call)
            walker->visitor->hidden_call(walker->context, &walker->last_entered, &walker->call);
    }
    if (walker->visitor->end_timeline)
        walker->visitor->end_timeline(walker->context, is_in_call ? &walker->call : NULL);
}

static void walk_blocks(struct walker *walker) {
    struct job *job = walker->job;
    struct item_reader blocks = items_read(&job->blocks);
    int64_t timeline = -1, next_sequence = 0;
    uint64_t done = 0;
    for (const struct item *block; !job->worker.error.failed && (block = items_next(&blocks));) {
        struct rank_log *log = job_log(job, (int32_t)(block->words[BLOCK_TIMELINE] >> 32));
        if (!log->directory || (walker->visitor->skips_whole_logs && !is_cut_short(log)))
            continue;
        if (!walker->log || block->words[BLOCK_TIMELINE] != timeline) {
            if (walker->log)
                end_timeline(walker);
            timeline = block->words[BLOCK_TIMELINE];
            next_sequence = 0;
            start_timeline(walker, log, (uint32_t)timeline);
        }
        if (block->words[BLOCK_SEQUENCE] != next_sequence)
            lose_block(walker);
        next_sequence = wrapping_add(block->words[BLOCK_SEQUENCE], 1);
        walk_block(walker, block);
        done += (uint64_t)block->words[BLOCK_SIZE];
        job_progress(job, walker->visitor->stage, (double)done / (double)(job->log_bytes + 1));
    }
    if (walker->log)
        end_timeline(walker);
    items_close(&blocks);
}

void walk_logs(struct job *job, const struct walk_visitor *visitor, void *context) {
    struct walker *walker = calloc(1, sizeof *walker);
    if (!walker) {
        fail_memory(&job->worker.error);
        return;
    }
    job->walked_records = 0;
    walker->job = job;
    walker->visitor = visitor;
    walker->context = context;
    walker->warnings = visitor->counts_warnings ? job->warnings : walker->uncounted;
    walker->file = -1;
    walker->roles = MAP_OF(struct role);
    walk_blocks(walker);
    if (walker->file >= 0)
        close(walker->file);
    map_free(&walker->roles);
    free(walker->open.items);
    map_free(&walker->open_places);
    bytes_free(&walker->block);
    bytes_free(&walker->text);
    free(walker);
}
