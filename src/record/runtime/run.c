#include "record/runtime/run.h"

#include "base/own_stack.h"
#include "clog/move.h"
#include "model/limits.h"
#include "record/notices/say.h"
#include "record/output/output_claim.h"
#include "record/output/output_name.h"
#include "record/process/launcher.h"
#include "record/runtime/thread.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <unistd.h>

/* Longer than a timer interrupt, and shorter than computation worth seeing. */
enum { POLL_GAP_NS = 20000 };

struct run *_Atomic active_run;
pthread_mutex_t run_lock = PTHREAD_MUTEX_INITIALIZER;

static _Atomic int64_t uncounted_warnings[CLOG_WARNINGS], defined_warnings[CLOG_WARNINGS];
static _Atomic uint64_t active_number;
static bool is_child;

/* The buffers are shared with the parent, so the child must never touch them. */
static void forget_in_child(void) {
    int saved_errno = errno;
    struct run *run = atomic_exchange(&active_run, NULL);
    if (run)
        clog_spool_close_in_child(&run->spool);
    output_claim_release();
    errno = saved_errno;
    is_child = true;
    active_number = 0;
    run_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    thread_forget();
    call_filter_disable_in_child();
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}

bool is_forked_child(void) {
    return is_child;
}

uint64_t run_number(void) {
    return active_number;
}

bool run_is_first_to_tell(struct run *run) {
    return !atomic_exchange(&run->has_told_failure, true) &&
           claim_failure_notice(run->spool.log_path);
}

static void tell_failure(void *context) {
    struct run *run = context;
    struct error error = {0};
    if (!run_is_first_to_tell(run))
        return;
    errno = run->spool.failure;
    fail_errno(&error, "cannot write %s", run->spool.log_path);
    say("rank %u stops logging, and counts what it drops: %s", run->spool.identity.rank,
        error.text);
}

void run_tell_failure(struct run *run) {
    if (run->spool.failure && !run->has_told_failure)
        call_on_own_stack(tell_failure, run);
}

void run_define_locked(struct run *run, struct clog_definition definition) {
    for (size_t index = 0; index < CLOG_MAX_TEXTS; index++) {
        bool is_text = definition.type != CLOG_DEFINE_COMM || index != COMM_MEMBERS;
        if (is_text && definition.texts[index].size > LIMIT_TEXT_SIZE) {
            definition.texts[index].size = LIMIT_TEXT_SIZE;
            uncounted_warnings[CLOG_CUT_TEXTS]++;
        }
    }
    struct bytes encoded = {0};
    clog_definition_encode(&definition, &encoded);
    if (encoded.failed)
        uncounted_warnings[CLOG_UNTRACKED]++;
    else
        clog_put_long(&run->definitions, bytes_as_span(&encoded), span_of(""));
    bytes_free(&encoded);
    run_tell_failure(run);
}

void run_define(struct clog_definition definition) {
    int saved_errno = errno;
    pthread_mutex_lock(&run_lock);
    struct run *run = active_run;
    if (run)
        run_define_locked(run, definition);
    pthread_mutex_unlock(&run_lock);
    errno = saved_errno;
}

void run_define_sample(const struct clock_sample *sample) {
    run_define((struct clog_definition){
        .type = CLOG_DEFINE_CLOCK,
        .numbers = {[SAMPLE_LEVEL] = sample->level,
                    [SAMPLE_RANK] = sample->rank,
                    [SAMPLE_SAME_HOST] = sample->same_host,
                    [SAMPLE_TICK] = sample->tick,
                    [SAMPLE_REFERENCE] = sample->reference,
                    [SAMPLE_ERROR] = sample->error_ticks,
                    [SAMPLE_MONOTONIC] = sample->monotonic_ns,
                    [SAMPLE_TICK_LENGTH] = (int64_t)(sample->tick_ns / CLOG_TICK_LENGTH_UNIT)}});
}

struct clock_sample own_clock_sample(int rank, double tick_ns) {
    enum { PAIRING_ERROR_NS = 50 };
    struct instant now = instant_now();
    return (struct clock_sample){.rank = rank,
                                 .tick = (int64_t)instant_tick(now),
                                 .reference = (int64_t)now.ns,
                                 .error_ticks = (int64_t)(PAIRING_ERROR_NS / tick_ns) + 1,
                                 .monotonic_ns = (int64_t)now.ns,
                                 .tick_ns = tick_ns};
}

void run_sample_own_clock(int rank, double tick_ns) {
    struct clock_sample sample = own_clock_sample(rank, tick_ns);
    run_define_sample(&sample);
}

void run_save_definitions(void) {
    pthread_mutex_lock(&run_lock);
    struct run *run = active_run;
    if (run) {
        clog_save(&run->definitions);
        run_tell_failure(run);
    }
    pthread_mutex_unlock(&run_lock);
}

void run_note_pause(void) {
    static _Atomic uint64_t noted_in_run;
    if (noted_in_run != run_number()) {
        noted_in_run = run_number();
        run_define((struct clog_definition){.type = CLOG_DEFINE_PAUSE});
    }
}

static void define_warning(struct run *run, int kind) {
    int64_t count = atomic_exchange(&uncounted_warnings[kind], 0);
    defined_warnings[kind] += count;
    if (count > 0)
        run_define_locked(run, (struct clog_definition){
                                   .type = CLOG_DEFINE_WARNING,
                                   .numbers = {[WARNING_KIND] = kind, [WARNING_COUNT] = count}});
}

/* The log learns of a count whenever it has doubled, so that a job that dies shows it too. The
 * caller may hold the lock. */
void run_count(enum clog_warning warning) {
    if (++uncounted_warnings[warning] < defined_warnings[warning] ||
        pthread_mutex_trylock(&run_lock) != 0)
        return;
    int saved_errno = errno;
    struct run *run = active_run;
    if (run)
        define_warning(run, (int)warning);
    pthread_mutex_unlock(&run_lock);
    errno = saved_errno;
}

static void define_process(struct run *run, const struct run_plan *plan) {
    char host[256] = "";
    gethostname(host, sizeof host - 1);

    int64_t started = realtime_ns(), realtime_offset = started - (int64_t)monotonic_ns();
    run_define_locked(
        run, (struct clog_definition){.type = CLOG_DEFINE_PROCESS,
                                      .numbers = {[PROCESS_ID] = getpid(),
                                                  [PROCESS_FIRST_TICK] = (int64_t)run->first_tick,
                                                  [PROCESS_USES_COUNTER] = ticks_from_counter,
                                                  [PROCESS_REALTIME_OFFSET] = realtime_offset,
                                                  [PROCESS_STARTED] = started,
                                                  [PROCESS_LAUNCHER] = plan->launcher,
                                                  [PROCESS_IS_THREADED] = plan->is_threaded},
                                      .texts = {[PROCESS_HOST] = span_of(host),
                                                [PROCESS_PROGRAM] = span_of(program_name()),
                                                [PROCESS_MPI] = span_of(plan->mpi),

                                                [PROCESS_OUTPUT] = span_of(plan->output),
                                                [PROCESS_JOB_ARRAY] = launcher_job_array()}});
    for (size_t index = 0; index < plan->functions.count; index++)
        run_define_locked(
            run, (struct clog_definition){
                     .type = CLOG_DEFINE_FUNCTION,
                     .numbers = {[FUNCTION_INDEX] = (int64_t)index,
                                 [FUNCTION_FAMILY] = plan->functions.items[index].family},
                     .texts = {[FUNCTION_NAME] = span_of(plan->functions.items[index].name)}});
}

static struct run *create_run(const struct run_plan *plan, struct error *error) {
    struct run *run = calloc(1, sizeof *run);
    struct clog_buffer buffer, for_first_thread;
    if (!run) {
        fail_memory(error);
    } else if (clog_spool_create(&run->spool, plan->directory, plan->identity, error)) {
        bool has_buffer = clog_spool_take_buffer(&run->spool, CLOG_DEFINITIONS, &buffer, error);
        /* A log in which no thread could write is not worth starting. */
        if (has_buffer && clog_spool_take_buffer(&run->spool, 0, &for_first_thread, error)) {
            clog_spool_return_buffer(&run->spool, for_first_thread, true);
            clog_writer_start(&run->definitions, &run->spool, buffer, 0);
            return run;
        }
        if (has_buffer)
            clog_spool_return_buffer(&run->spool, buffer, true);
        clog_spool_close(&run->spool);
        clog_remove(plan->directory, plan->identity.rank);
    }
    free(run);
    return NULL;
}

/* Needs run_lock. */
static void follow_plan(struct run *run, const struct run_plan *plan) {
    run->functions = plan->functions;
    run->spool.size_limit = plan->size_limit;
    run->spool.host_ranks = plan->host_ranks;
    run->poll_gap_ticks =
        plan->settings->fold_polls ? (uint64_t)(POLL_GAP_NS / plan->tick_ns) + 1 : 0;
    run->logs_flushes = plan->settings->log_overhead;
    define_process(run, plan);
}

bool run_start(const struct run_plan *plan, struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static uint64_t started_runs;
    pthread_once(&once, watch_forks);
    struct run *run = create_run(plan, error);
    if (!run)
        return false;
    run->users = 1;
    run->reserved_indexes = MAP_OF(uint32_t);
    run->first_tick = instant_tick(plan->began);
    sources_start(run, plan);
    pthread_mutex_lock(&run_lock);
    follow_plan(run, plan);
    active_number = run->number = ++started_runs;
    active_run = run;
    pthread_mutex_unlock(&run_lock);
    thread_join(instant_tick(plan->began));
    call_filter_enable(plan->functions, plan->settings, plan->warn);
    return true;
}

static void for_each_buffer(struct run *run, void (*act)(struct clog_spool *, struct clog_buffer)) {
    act(&run->spool, run->definitions.buffer);
    if (run->process_timeline.spool)
        act(&run->spool, run->process_timeline.buffer);
    for (struct thread *thread = run->threads; thread; thread = thread->next)
        act(&run->spool, thread->writer.buffer);
}

static void relabel(struct clog_spool *spool, struct clog_buffer buffer) {
    clog_relabel(buffer.slot, spool->identity);
}

void run_replan(const struct run_plan *plan, char directory[PATH_MAX]) {
    pthread_mutex_lock(&run_lock);
    struct run *run = active_run;
    clog_spool_move(&run->spool, plan->directory, plan->identity);
    for_each_buffer(run, relabel);
    memcpy(directory, directory_name(run->spool.log_path).text, PATH_MAX);
    follow_plan(run, plan);
    pthread_mutex_unlock(&run_lock);
    if (!this_thread)
        thread_join(instant_tick(plan->began));
    call_filter_enable(plan->functions, plan->settings, plan->warn);
}

static void define_finish(struct run *run, uint64_t tick) {
    for (int kind = 0; kind < CLOG_WARNINGS; kind++)
        define_warning(run, kind);
    run_define_locked(run, (struct clog_definition){.type = CLOG_DEFINE_FINISH,
                                                    .numbers = {[FINISH_TICK] = (int64_t)tick}});
    for_each_buffer(run, clog_spool_publish);
}

void run_mark_finished(bool is_finished) {
    sources_flush();
    pthread_mutex_lock(&run_lock);
    struct run *run = active_run;
    if (run)
        define_finish(run, is_finished ? ticks_now() : 0);
    pthread_mutex_unlock(&run_lock);
}

void run_release(struct run *run) {
    if (--run->users > 0)
        return;
    clog_spool_close(&run->spool);
    map_free(&run->reserved_indexes);
    free(run);
}

void run_stop(void) {
    call_filter_disable();
    /* An enclosing call still needs its buffer. */
    if (this_thread && this_thread->entered_count == 0)
        thread_leave();
    sources_stop();
    pthread_mutex_lock(&run_lock);
    struct run *run = atomic_exchange(&active_run, NULL);
    active_number = 0;
    if (run) {
        define_finish(run, ticks_now());
        if (run->process_timeline.spool)
            clog_writer_finish(&run->process_timeline);
        clog_writer_finish(&run->definitions);
        clog_spool_leave_shared_memory(&run->spool);
        run_tell_failure(run);
        run_release(run);
    }
    pthread_mutex_unlock(&run_lock);
}
