#include "record/runtime/thread_count.h"

#include "record/runtime/thread.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PERIOD_NS = 100000000, MOST_BYSTANDERS = 64 };

/* Under run_lock: the threads of MPI, and ours. */
static struct bystander {
    pid_t id;
    bool is_certain;
} bystanders[MOST_BYSTANDERS];
static int bystander_count, mpis_starting;

static pthread_mutex_t users_lock = PTHREAD_MUTEX_INITIALIZER;
static int users;
static bool is_counting;
static pthread_t counter;
static sem_t stop;

static void forget_ended_bystanders(void) {
    for (int index = bystander_count; index-- > 0;)
        if (syscall(SYS_tgkill, getpid(), bystanders[index].id, 0) != 0)
            bystanders[index] = bystanders[--bystander_count];
}

static const struct bystander *find_bystander(pid_t id) {
    for (int index = 0; index < bystander_count; index++)
        if (bystanders[index].id == id)
            return &bystanders[index];
    return NULL;
}

bool census_is_bystander(pid_t id) {
    const struct bystander *bystander = find_bystander(id);
    return bystander && bystander->is_certain;
}

enum owner census_owner(pid_t id) {
    pthread_mutex_lock(&run_lock);
    enum owner owner = find_bystander(id) ? OWNED_BY_OTHERS
                       : mpis_starting    ? OWNER_NOT_YET_KNOWN
                                          : OWNED_BY_PROGRAM;
    pthread_mutex_unlock(&run_lock);
    return owner;
}

static void add_bystander(pid_t id, bool is_certain) {
    forget_ended_bystanders();
    const struct bystander *known = find_bystander(id);
    if (known)
        bystanders[known - bystanders].is_certain |= is_certain;
    else if (bystander_count < MOST_BYSTANDERS)
        bystanders[bystander_count++] = (struct bystander){id, is_certain};
}

void census_add_bystander(void) {
    pthread_mutex_lock(&run_lock);
    add_bystander(gettid(), true);
    pthread_mutex_unlock(&run_lock);
}

/* A bystander that ends meanwhile makes it too high, never too low. Negative if it is unknown. */
static int64_t count_programs_threads(void) {
    int64_t all = process_thread_count(), others = 0;
    forget_ended_bystanders();
    for (int index = 0; index < bystander_count; index++)
        others += bystanders[index].is_certain;
    return all > 0 ? all - others : -1;
}

static void take_census(struct run *run) {
    uint64_t tick = ticks_now();
    int64_t all = count_programs_threads(), seen = 0;
    for (const struct thread *thread = run->threads; thread; thread = thread->next)
        seen += thread->index != CLOG_SAMPLES;
    run->definitions.buffer.slot->all_seen_at = all == seen ? tick : 0;
}

static void *count_until_stopped(void *unused) {
    census_add_bystander();
    struct timespec until;
    do {
        pthread_mutex_lock(&run_lock);
        struct run *run = active_run;
        if (run)
            take_census(run);
        pthread_mutex_unlock(&run_lock);
        int64_t ns = realtime_ns() + PERIOD_NS;
        until = (struct timespec){ns / 1000000000, ns % 1000000000};
    } while (sem_timedwait(&stop, &until) != 0);
    return unused;
}

static void start_counting(void) {
    sem_init(&stop, 0, 0);
    is_counting = process_start_thread(&counter, "mpelog census", count_until_stopped, NULL);
}

struct census_mark census_before_mpi(void) {
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&run_lock);
    struct census_mark mark = {count_programs_threads() == 1, process_list_threads()};
    mpis_starting++;
    pthread_mutex_unlock(&run_lock);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return mark;
}

static bool was_there(const struct census_mark *mark, pid_t id) {
    for (size_t index = 0; index < mark->earlier.count; index++)
        if (mark->earlier.items[index] == id)
            return true;
    return id == gettid();
}

void census_after_mpi(struct census_mark mark) {
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&run_lock);
    thread_ids all = process_list_threads();
    for (size_t index = 0; index < all.count; index++)
        if (!was_there(&mark, all.items[index]))
            add_bystander(all.items[index], mark.is_only_thread);
    mpis_starting--;
    pthread_mutex_unlock(&run_lock);
    free(all.items);
    free(mark.earlier.items);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

void census_join(bool is_threaded) {
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&users_lock);
    users++;
    if (is_threaded && !is_counting && run_number())
        start_counting();
    pthread_mutex_unlock(&users_lock);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

void census_leave(void) {
    if (is_forked_child())
        return;
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&users_lock);
    if (users > 0 && --users == 0 && is_counting) {
        sem_post(&stop);
        pthread_join(counter, NULL);
        is_counting = false;
    }
    pthread_mutex_unlock(&users_lock);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}
