#include "record/sources/openmp/states.h"

#include "model/record.h"
#include "record/calls/call.h"
#include "record/process/caller_state.h"
#include "record/process/modules.h"
#include "record/runtime/labels.h"
#include "record/sampling/sites.h"

struct team {
    struct member *_Atomic members;
    uint64_t run; /* its number */
    uint32_t site;
};

struct member {
    struct team team; /* that it leads */
    struct member *next;
    struct thread *_Atomic lent; /* while it waits; whoever takes this ends the wait */
    uint64_t run;                /* that has its open region, or 0 */
    bool leads, has_logged_wait;
};

static _Thread_local struct member own __attribute__((tls_model("initial-exec")));
static _Atomic uint64_t region_label, barrier_label;
static atomic_bool is_switched_on;

void states_define(struct run *run) {
    region_label = label_define_locked(run, MPELOG_FAMILY_OPENMP, span_of(OPENMP_REGION_NAME));
    barrier_label = label_define_locked(run, MPELOG_FAMILY_OPENMP, span_of(OPENMP_BARRIER_NAME));
}

void states_switch(bool is_on) {
    is_switched_on = is_on;
}

bool states_are_on(void) {
    return is_switched_on && events_are_logged();
}

bool is_in_region(void) {
    return own.run;
}

/* NULL if the run has ended, or this is the child of a fork. */
static struct thread *thread_in(uint64_t run) {
    struct thread *thread = run == run_number() ? thread_for_note(FRAME) : NULL;
    return thread && thread->run->number == run ? thread : NULL;
}

/* The time may be another core's. */
static void put_end(struct thread *thread, uint64_t label, uint64_t tick) {
    struct clog_writer *writer = &thread->writer;
    clog_put_note(writer, CLOG_END, clog_label(label, 0), tick > writer->tick ? tick : writer->tick,
                  0);
    clog_commit(writer);
}

static void enter(struct team *team, struct thread *thread, unsigned number) {
    clog_put_note(&thread->writer, CLOG_BEGIN,
                  clog_label(region_label, CLOG_VALUE | clog_site_bits(team->site)), ticks_now(),
                  number);
    clog_commit(&thread->writer);
    thread_at_boundary(thread);
    own.run = team->run;
    own.next = atomic_exchange(&team->members, &own);
}

static uint32_t site_of_code(uintptr_t code) {
    struct caller_state saved = caller_state_save();
    modules_enter();
    uint32_t site = site_of_path(&code, 1, modules_generation());
    modules_leave();
    caller_state_restore(saved);
    return site;
}

struct team *team_begin(uintptr_t code) {
    struct thread *thread = !own.run && states_are_on() ? thread_for_note(FRAME) : NULL;
    if (!thread)
        return NULL;
    own.leads = true;
    own.team.members = NULL;
    own.team.run = thread->run->number;
    own.team.site = site_of_code(code);
    enter(&own.team, thread, 0);
    return &own.team;
}

/* A region is still open if the runtime has reported no barrier at its end. */
void team_join(struct team *team, unsigned number) {
    struct thread *thread = own.run ? thread_in(own.run) : NULL;
    if (thread)
        put_end(thread, region_label, ticks_now());
    own.run = 0;
    if ((thread = thread_in(team->run)))
        enter(team, thread, number);
}

void wait_begin(void) {
    struct thread *thread = own.run && !own.lent ? thread_in(own.run) : NULL;
    if (!thread)
        return;
    own.has_logged_wait = states_are_on();
    if (own.has_logged_wait) {
        clog_put_note(&thread->writer, CLOG_BEGIN, clog_label(barrier_label, 0), ticks_now(), 0);
        clog_commit(&thread->writer);
        thread_at_boundary(thread);
    }
    thread_make_room(thread);
    atomic_store_explicit(&own.lent, thread, memory_order_release);
}

bool wait_end(void) {
    if (!own.lent || !atomic_exchange(&own.lent, NULL))
        return false;
    struct thread *thread = own.has_logged_wait ? thread_in(own.run) : NULL;
    if (thread)
        put_end(thread, barrier_label, ticks_now());
    return true;
}

static void end_for(struct member *worker, uint64_t tick) {
    struct thread *thread = atomic_exchange(&worker->lent, NULL);
    if (!thread)
        return;
    if (worker->run == run_number()) {
        /* It may have run a task that no runtime has reported. */
        clog_put_polls(&thread->writer);
        thread_make_room(thread);
        if (worker->has_logged_wait)
            put_end(thread, barrier_label, tick);
        put_end(thread, region_label, tick);
    }
    worker->run = 0;
}

void team_end(void) {
    if (!own.leads)
        return;
    wait_end();
    uint64_t tick = ticks_now();
    for (struct member *member = own.team.members; member; member = member->next)
        if (member != &own)
            end_for(member, tick);
    struct thread *thread = thread_in(own.run);
    if (thread) {
        put_end(thread, region_label, tick);
        thread_at_boundary(thread);
    }
    own.leads = false;
    own.run = 0;
}
