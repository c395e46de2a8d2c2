/* The caller of each MPI call, and that one's callers: up to a chosen depth, or with `auto` as far
 * as is cheap and safe. */
#include "base/hash.h"
#include "record/process/caller_state.h"
#include "record/process/modules.h"
#include "record/sampling/call_walk.h"
#include "record/sampling/sites.h"
#include "record/source_driver/source_interface.h"

#include <stdlib.h>
#include <strings.h>

/* What `auto` allows itself. Unwinding in full may take one part in so many of the time. */
enum {
    AUTO_DEPTH = 16,
    MOST_AUTO_SITES = MOST_SITES / 8,
    FREE_UNWINDINGS = 1000,
    UNWINDING_SHARE = 200
};

struct callsite_options {
    size_t depth;
    bool is_auto, has_unwinder;
    atomic_size_t defined_sites;
};

struct locator {
    struct callsite_options *options;
    bool is_busy;     /* the program's allocator may call MPI */
    uint64_t unloads; /* what is not permanent holds as long as this count does */
    uint64_t unwindings, next_unwinding_tick;
    struct map sites; /* by the hash of a path */
    struct call_walker walker;
    struct call_walk walk;
    struct known_paths paths;
};

static bool set_up(struct source_use *use, struct error *error) {
    struct callsite_options *options = use->state;
    const char *text = use->argument_count ? use->arguments[use->argument_count - 1] : "1";
    char *end = NULL;
    options->is_auto = strcasecmp(text, "auto") == 0;
    options->depth = options->is_auto ? AUTO_DEPTH : strtoul(text, &end, 10);
    if ((end && *end) || options->depth < 1 || options->depth > MOST_CALLERS)
        return fail(error, "expected a depth from 1 to %d, not '%.20s'", MOST_CALLERS, text);
    options->has_unwinder = unwinder_load(&(struct error){0});
    call_walk_load_libgcc();
    return true;
}

static bool start_thread(struct source_thread *own, struct error *error) {
    (void)error;
    struct locator *locator = own->state;
    struct callsite_options *options = locator->options = own->use->state;
    locator->sites = MAP_OF(uint32_t);
    call_walker_start(&locator->walker, own->thread, options->has_unwinder, options->depth,
                      options->is_auto);
    own->thread->known_paths = &locator->paths;
    return true;
}

static void stop_thread(struct source_thread *own) {
    struct locator *locator = own->state;
    call_walker_stop(&locator->walker);
    map_free(&locator->sites);
}

/* Returns whether it has forgotten. */
static bool forget_if_unloaded(struct locator *locator) {
    uint64_t unloads = modules_unload_count();
    if (unloads == locator->unloads)
        return false;
    locator->unloads = unloads;
    int saved_errno = errno;
    call_walker_forget(&locator->walker);
    map_free(&locator->sites);
    known_paths_clear(&locator->paths);
    errno = saved_errno;
    return true;
}

static uint32_t define_site(struct locator *locator, uint64_t key, size_t depth) {
    struct caller_state saved = caller_state_save();
    modules_enter();
    size_t before = sites_count();
    uint32_t site = site_of_path(locator->walk.path, depth, modules_generation());
    locator->options->defined_sites += sites_count() - before;
    modules_leave();
    /* Any number of paths through generated code may have one site. */
    if (locator->sites.count == MOST_SITES)
        map_free(&locator->sites);
    uint32_t *kept = site ? map_insert(&locator->sites, key) : NULL;
    if (kept)
        *kept = site;
    caller_state_restore(saved);
    return site;
}

static uint32_t site_of_walk(struct locator *locator, size_t depth) {
    uint64_t key = 0;
    for (size_t index = 0; index < depth; index++)
        key = hash_word(key, locator->walk.path[index]);
    const uint32_t *known = map_find(&locator->sites, key);
    if (known)
        return *known;
    const struct callsite_options *options = locator->options;
    if (!options->is_auto || depth <= 1)
        return define_site(locator, key, depth);
    uint32_t site = options->defined_sites < MOST_AUTO_SITES ? define_site(locator, key, depth) : 0;
    return site ? site : site_of_walk(locator, 1);
}

/* `auto` does so only to get out of a Fortran binding. */
static void unwind_if_affordable(struct locator *locator, const void *frame, const void *caller) {
    struct call_walk *walk = &locator->walk;
    if (!locator->options->is_auto) {
        call_walk_fully(&locator->walker, frame, caller, walk);
    } else if (walk->depth == 0) {
        uint64_t start = ticks_now();
        walk->is_repeatable = false;
        if (locator->unwindings++ >= FREE_UNWINDINGS && start < locator->next_unwinding_tick)
            return;
        call_walk_fully(&locator->walker, frame, caller, walk);
        locator->next_unwinding_tick = start + (ticks_now() - start) * UNWINDING_SHARE;
    }
}

/* A path that a wrapper may not take by itself is kept under this, which is no wrapper's frame. */
static const void *private_frame(struct frame_end start) {
    return (const char *)start.top + 1;
}

static void remember(struct locator *locator, struct frame_end start, const void *frame,
                     const void *caller, uint64_t bits) {
    const struct call_walk *walk = &locator->walk;
    bool is_private = walk->needs_own_words || !walk->is_permanent;
    size_t skipped = is_private ? 0 : walk->own_word_count;
    struct known_path path = {.caller = caller,
                              .frame = is_private ? private_frame(start) : frame,
                              .bits = bits,
                              .is_permanent = walk->is_permanent};
    known_paths_add(&locator->paths, &path, walk->words + skipped, walk->word_count - skipped);
}

__attribute__((noinline)) static uint64_t locate_by_walking(struct source_thread *own,
                                                            struct frame_end start,
                                                            const void *frame, const void *caller) {
    struct locator *locator = own->state;
    struct call_walk *walk = &locator->walk;
    locator->is_busy = true;
    do {
        call_walk(&locator->walker, start, frame, caller, walk);
        if (walk->is_stuck)
            unwind_if_affordable(locator, frame, caller);
    } while (!walk->is_permanent && forget_if_unloaded(locator));
    uint32_t site = walk->depth ? site_of_walk(locator, walk->depth) : 0;
    if (!site && !locator->options->is_auto)
        source_tell_failure(own->use, walk->depth ? "there are too many call paths"
                                                  : "the caller of an MPI call cannot be found");
    else if (walk->is_repeatable)
        remember(locator, start, frame, caller, clog_site_bits(site));
    locator->is_busy = false;
    return clog_site_bits(site);
}

static uint64_t locate(struct source_thread *own, const void *frame, const void *caller) {
    struct locator *locator = own->state;
    if (UNLIKELY(locator->is_busy))
        return 0;
    const struct known_path *path = known_paths_find(&locator->paths, caller, frame);
    if (path)
        return path->bits;
    const struct frame_end start = THIS_FRAME_END;
    path = known_paths_find(&locator->paths, caller, private_frame(start));
    if (path && (path->is_permanent || !forget_if_unloaded(locator)))
        return path->bits;
    uint64_t bits = locate_by_walking(own, start, frame, caller);
    /* The walk starts in this frame, so the call must not become a jump. */
    __asm__ volatile("" ::: "memory");
    return bits;
}

const struct source callsite_source = {.name = "callsite",
                                       .usage = "callsite[:DEPTH]",
                                       .summary = "the callers of each MPI call; DEPTH may be auto",
                                       .takes = TAKES_NUMBER,
                                       .in_default = "auto",
                                       .state_size = sizeof(struct callsite_options),
                                       .thread_state_size = sizeof(struct locator),
                                       .set_up = set_up,
                                       .start_thread = start_thread,
                                       .locate = locate,
                                       .stop_thread = stop_thread};
