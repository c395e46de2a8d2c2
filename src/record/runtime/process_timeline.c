#include "record/runtime/process_timeline.h"

#include "model/limits.h"

#include <errno.h>

static bool open_timeline(struct run *run) {
    struct clog_buffer buffer;
    struct error ignored = {0};
    if (run->thread_count >= LIMIT_THREADS ||
        !clog_spool_take_buffer(&run->spool, run->thread_count, &buffer, &ignored))
        return false;
    clog_writer_start(&run->process_timeline, &run->spool, buffer, ticks_now());
    run_define_locked(run,
                      (struct clog_definition){.type = CLOG_DEFINE_THREAD,
                                               .numbers = {[THREAD_INDEX] = run->thread_count++}});
    return true;
}

static void put_note(struct clog_writer *writer, enum clog_code code, struct clog_signature label,
                     int64_t value, struct span text, uint64_t now) {
    if (clog_is_full(writer))
        clog_flush(writer);
    /* The counters of two cores may differ by a little. */
    uint64_t tick = now > writer->tick ? now : writer->tick;
    if (label.what & CLOG_TEXT) {
        clog_put_text_note(writer, code, label, tick, value, text);
    } else {
        clog_put_note(writer, code, label, tick, value);
        clog_commit(writer);
    }
}

void process_timeline_note(uint64_t number, enum clog_code code, struct clog_signature label,
                           int64_t value, struct span text, bool replaces) {
    int saved_errno = errno;
    pthread_mutex_lock(&run_lock);
    struct run *run = active_run;
    if (run && run->number == number) {
        if (run->process_timeline.spool || open_timeline(run)) {
            uint64_t now = ticks_now();
            if (replaces)
                put_note(&run->process_timeline, CLOG_END, clog_label(label.comm, 0), 0, text, now);
            put_note(&run->process_timeline, code, label, value, text, now);
        } else {
            run_count(CLOG_DROPPED_RECORDS);
        }
        run_tell_failure(run);
    }
    pthread_mutex_unlock(&run_lock);
    errno = saved_errno;
}
