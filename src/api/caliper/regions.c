#include "api/caliper/regions.h"

#include "api/caliper/control.h"
#include "api/caliper/thread_stacks.h"

static inline void put_boundary(struct thread *thread, enum clog_code code,
                                const struct label *region) {
    clog_put_note(&thread->writer, code, clog_label(region->identity, 0), ticks_now(), 0);
    clog_commit(&thread->writer);
    thread_at_boundary(thread);
}

/* Returns the number of the run that has it, or 0. */
static inline uint64_t log_boundary(enum clog_code code, struct label *region, const void *frame) {
    struct thread *thread = events_are_logged() ? thread_for_note(frame) : NULL;
    if (UNLIKELY(!thread))
        return 0;
    uint64_t run = thread->run->number;
    if (UNLIKELY(atomic_load_explicit(&region->defined_in, memory_order_relaxed) != run))
        region_define(region);
    put_boundary(thread, code, region);
    return run;
}

static const char *or_unnamed(const char *name) {
    return UNLIKELY(!name || !*name) ? "unnamed" : name;
}

__attribute__((flatten)) void cali_begin_region(const char *name) {
    struct thread_stacks *own = thread_stacks_get();
    struct label *region =
        own ? cache_look_up(own->region_cache, or_unnamed(name), region_label) : NULL;
    struct entry *entry = region ? stack_push(&own->regions) : NULL;
    if (UNLIKELY(!entry))
        return;
    entry->label = region;
    entry->given = name;
    entry->logged_in = log_boundary(CLOG_BEGIN, region, FRAME);
}

/* An end that has no begin stays in the log, as an unmatched one. */
__attribute__((noinline)) static cali_err end_nothing(struct thread_stacks *own, const char *name) {
    if (own && own->regions.excess) {
        own->regions.excess--;
        return CALI_SUCCESS;
    }
    struct label *region = region_label(or_unnamed(name));
    if (region)
        log_boundary(CLOG_END, region, FRAME);
    SAY_ONCE("the region '%.100s' was ended, but none is open", or_unnamed(name));
    return CALI_ESTACK;
}

__attribute__((noinline)) static cali_err check_name(const struct label *region, const char *name) {
    if (!name || strcmp(region->text, or_unnamed(name)) == 0 ||
        region_label(or_unnamed(name)) == region)
        return CALI_SUCCESS;
    run_count(CLOG_BAD_ARGUMENTS);
    SAY_ONCE("the region '%.100s' was ended, but the innermost is '%.100s'; that one ends", name,
             region->text);
    return CALI_ESTACK;
}

cali_err region_end(const char *name) {
    struct thread_stacks *own = thread_stacks_get();
    const struct entry *entry = own ? stack_top(&own->regions) : NULL;
    if (UNLIKELY(!entry))
        return end_nothing(own, name);
    own->regions.entries.count--;
    /* What was begun in the log is ended there, even if logging has been stopped since. */
    struct thread *thread = entry->logged_in ? thread_for_note(FRAME) : NULL;
    if (thread && thread->run->number == entry->logged_in)
        put_boundary(thread, CLOG_END, entry->label);
    if (name == entry->given || name == entry->label->text)
        return CALI_SUCCESS;
    return check_name(entry->label, name);
}

__attribute__((flatten)) void cali_end_region(const char *name) {
    region_end(name);
}

const char *cali_get_current_region_or(const char *alt) {
    const struct entry *entry = own_stacks ? stack_top(&own_stacks->regions) : NULL;
    return entry ? entry->label->text : alt;
}
