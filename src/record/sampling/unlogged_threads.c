#include "record/sampling/unlogged_threads.h"

#include "base/process.h"
#include "record/runtime/thread_count.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    BUSY_NS = 2000000,  /* the CPU time between two looks that makes a thread busy */
    AWAKE_NS = 100000,  /* more than the kernel takes to return from a wait */
    GLANCE_NS = 1000000 /* between the two glances of a look */
};

struct worker {
    enum { IDLE, BUSY, DECIDED } state;
    int64_t cpu_ns;
    int64_t sleeps, cpu_ns_since_sleep; /* the latter from when that count was first seen */
    void *followed;
};

void workers_start(struct workers *workers, struct source_use *use) {
    workers->use = use;
    workers->known = MAP_OF(struct worker);
    pthread_mutex_init(&workers->lock, NULL);
}

static void release(struct workers *workers, struct worker *worker) {
    if (worker->followed)
        workers->release(worker->followed);
    worker->followed = NULL;
}

static void forget_ended(struct workers *workers) {
    thread_ids ended = {0};
    uint64_t id = 0;
    for (size_t position = 0; map_next(&workers->known, &position, &id);)
        if (process_thread_time((pid_t)id, THREAD_TIME_ALL) < 0 && !ARRAY_PUSH(ended, (pid_t)id))
            break;
    for (size_t index = 0; index < ended.count; index++) {
        struct worker *worker = map_find(&workers->known, (uint64_t)ended.items[index]);
        release(workers, worker);
        map_remove(&workers->known, worker);
        thread_cancel_reservation(ended.items[index]);
    }
    free(ended.items);
}

static void add_newcomers(struct workers *workers) {
    if (process_thread_count() == (int64_t)workers->known.count)
        return;
    thread_ids all = process_list_threads();
    for (size_t index = 0; index < all.count; index++)
        map_insert(&workers->known, (uint64_t)all.items[index]);
    free(all.items);
}

/* sigwait and ppoll hide what a thread blocks, until it has run again. So its mask is believed only
 * if it has worked since its last sleep, or sleeps at a lock or barrier. */
static bool read_true_mask(struct worker *worker, pid_t id, uint64_t *blocked_signals) {
    int64_t cpu_ns = process_thread_time(id, THREAD_TIME_ALL);
    struct thread_status status = process_thread_status(id);
    *blocked_signals = status.blocked_signals;
    if (status.sleeps < 0)
        return false;
    if (!status.is_running)
        return process_thread_call(id) == SYS_futex &&
               process_thread_status(id).sleeps == status.sleeps;
    if (worker->cpu_ns_since_sleep && status.sleeps == worker->sleeps)
        return cpu_ns - worker->cpu_ns_since_sleep >= AWAKE_NS;
    worker->sleeps = status.sleeps;
    worker->cpu_ns_since_sleep = process_thread_time(id, THREAD_TIME_ALL);
    return false;
}

static void weigh(struct worker *worker, pid_t id) {
    int64_t before = worker->cpu_ns;
    worker->cpu_ns = process_thread_time(id, THREAD_TIME_ALL);
    enum owner owner = worker->cpu_ns - before < BUSY_NS ? OWNER_NOT_YET_KNOWN : census_owner(id);
    worker->state = owner == OWNED_BY_PROGRAM ? BUSY : owner == OWNED_BY_OTHERS ? DECIDED : IDLE;
}

/* Returns whether any busy thread is left. */
static bool follow_busy(struct workers *workers) {
    bool is_any_left = false;
    uint64_t id = 0, blocked_signals = 0;
    uint32_t index = 0;
    size_t position = 0;
    for (struct worker *worker; (worker = map_next(&workers->known, &position, &id));) {
        if (worker->state == BUSY && read_true_mask(worker, (pid_t)id, &blocked_signals) &&
            thread_reserve_index((pid_t)id, &index)) {
            worker->state = DECIDED;
            worker->followed = workers->follow(workers->use, (pid_t)id, index, blocked_signals);
        }
        is_any_left |= worker->state == BUSY;
    }
    return is_any_left;
}

void workers_look(struct workers *workers) {
    pthread_mutex_lock(&workers->lock);
    forget_ended(workers);
    add_newcomers(workers);
    uint64_t id = 0;
    size_t position = 0;
    for (struct worker *worker; (worker = map_next(&workers->known, &position, &id));)
        if (worker->state != DECIDED)
            weigh(worker, (pid_t)id);
    if (follow_busy(workers)) {
        nanosleep(&(struct timespec){0, GLANCE_NS}, NULL);
        follow_busy(workers);
    }
    pthread_mutex_unlock(&workers->lock);
}

void workers_pass_over(struct workers *workers) {
    pthread_mutex_lock(&workers->lock);
    struct worker *worker = map_insert(&workers->known, (uint64_t)gettid());
    if (worker) {
        release(workers, worker);
        worker->state = DECIDED;
    }
    pthread_mutex_unlock(&workers->lock);
}

void workers_release_all(struct workers *workers) {
    pthread_mutex_lock(&workers->lock);
    size_t position = 0;
    for (struct worker *worker; (worker = map_next(&workers->known, &position, NULL));)
        release(workers, worker);
    map_free(&workers->known);
    pthread_mutex_unlock(&workers->lock);
}
