/* The caller of each MPI call, and that one's callers up to a chosen depth. */
#include "record/calls/fortran_bindings.h"
#include "record/process/caller_state.h"
#include "record/process/modules.h"
#include "record/process/unwinder.h"
#include "record/sampling/sites.h"
#include "record/source_driver/source_interface.h"

#include <execinfo.h>
#include <stdlib.h>

/* Besides the program's frames, a stack has ours and those of a Fortran binding. */
enum { MOST_DEPTH = 64, OTHER_FRAMES = 12, CACHE_BITS = 10 };

struct callsite_options {
    size_t depth;
    bool has_unwinder;
};

/* What is known of a return address. */
struct known_frame {
    uintptr_t address;
    struct frame_rule rule;
    uint32_t site; /* at depth 1, once it is defined */
    bool is_ours_or_binding;
    bool is_permanent;
};

struct locator {
    struct unwinder *unwinder;
    uint64_t unloads; /* what is not permanent holds as long as this count does */
    struct known_frame frames[1 << CACHE_BITS];
    struct known_path {
        uint64_t key;
        uint32_t site;
    } paths[1 << CACHE_BITS];
};

static bool set_up(struct source_use *use, struct error *error) {
    struct callsite_options *options = use->state;
    const char *text = use->argument_count ? use->arguments[use->argument_count - 1] : "1";
    char *end = NULL;
    options->depth = strtoul(text, &end, 10);
    if (*end || options->depth < 1 || options->depth > MOST_DEPTH)
        return fail(error, "expected a depth from 1 to %d, not '%.20s'", MOST_DEPTH, text);
    options->has_unwinder = unwinder_load(&(struct error){0});
    /* The first use loads a library, which is best not done in the midst of the program. */
    void *frame;
    backtrace(&frame, 1);
    return true;
}

static bool start_thread(struct source_thread *own, struct error *error) {
    (void)error;
    struct locator *locator = own->state;
    if (((const struct callsite_options *)own->use->state)->has_unwinder)
        locator->unwinder = unwinder_new(0, 0);
    return true;
}

static void stop_thread(struct source_thread *own) {
    unwinder_free(((struct locator *)own->state)->unwinder);
}

/* The program is to notice nothing of the look-ups between these two. */
static struct caller_state begin_look_up(void) {
    struct caller_state saved = caller_state_save();
    modules_enter();
    return saved;
}

static void end_look_up(struct caller_state saved) {
    modules_leave();
    caller_state_restore(saved);
}

/* The linker gives the bounds of our code where it is linked statically; see isolate.sh. */
extern const char own_code_start[] __asm__("__start_mpelog_text")
    __attribute__((weak, visibility("hidden")));
extern const char own_code_end[] __asm__("__stop_mpelog_text")
    __attribute__((weak, visibility("hidden")));

static bool is_ours_or_binding(uintptr_t address) {
    if (own_code_start)
        return is_in_binding(address) ||
               (address >= (uintptr_t)own_code_start && address < (uintptr_t)own_code_end);
    const struct module *module = module_at(address, modules_generation());
    return is_in_binding(address) || (module && module->is_own_library);
}

__attribute__((noinline)) static void forget_if_unloaded(struct locator *locator) {
    uint64_t unloads = modules_unload_count();
    if (unloads == locator->unloads)
        return;
    locator->unloads = unloads;
    memset(locator->frames, 0, sizeof locator->frames);
    memset(locator->paths, 0, sizeof locator->paths);
}

__attribute__((noinline)) static void learn(struct locator *locator, struct known_frame *known,
                                            uintptr_t address) {
    forget_if_unloaded(locator);
    struct caller_state saved = begin_look_up();
    const struct module *module = module_at(address, modules_generation());
    *known = (struct known_frame){
        .address = address,
        .rule = locator->unwinder ? unwinder_frame_rule(locator->unwinder, address - 1)
                                  : (struct frame_rule){.kind = FRAME_IS_IRREGULAR},
        .is_ours_or_binding = is_ours_or_binding(address),
        .is_permanent = is_ours_or_binding(address) || (module && module->is_permanent)};
    end_look_up(saved);
}

static uint32_t site_of(struct source_thread *own, const uintptr_t *path, size_t depth) {
    uint32_t site = site_of_path(path, depth, modules_generation());
    if (!site)
        source_tell_failure(own->use, depth ? "there are too many call paths"
                                            : "the caller of an MPI call cannot be found");
    return site;
}

__attribute__((noinline)) static uint32_t define_path(struct source_thread *own,
                                                      const uintptr_t *path, size_t depth) {
    struct caller_state saved = begin_look_up();
    uint32_t site = site_of(own, path, depth);
    end_look_up(saved);
    return site;
}

/* This works for any frame, and takes microseconds. */
__attribute__((noinline)) static uint32_t unwind_fully(struct source_thread *own,
                                                       const void *caller, size_t most) {
    void *frames[MOST_DEPTH + OTHER_FRAMES];
    uintptr_t path[MOST_DEPTH];
    struct caller_state saved = begin_look_up();
    size_t count = (size_t)backtrace(frames, (int)(most + OTHER_FRAMES)), index = 0, depth = 0;
    while (index < count && frames[index] != caller)
        index++;
    while (index < count && is_ours_or_binding((uintptr_t)frames[index]))
        index++;
    while (index < count && depth < most)
        path[depth++] = (uintptr_t)frames[index++] - 1;
    uint32_t site = site_of(own, path, depth);
    end_look_up(saved);
    return site;
}

static uint64_t mixed(uint64_t word) {
    return word * 0x9e3779b97f4a7c15U;
}

static struct known_frame *place_of(struct locator *locator, uintptr_t address) {
    return &locator->frames[mixed(address) >> (64 - CACHE_BITS)];
}

// NOLINTBEGIN(performance-no-int-to-ptr): the stack holds addresses as integers.
/* What the frame pointer held when the wrapper was called, or 0. Wrappers do not note it, as that
 * would cost every call, so this walks up through our own frames. */
__attribute__((noinline, no_sanitize("address"))) static uintptr_t
pointer_at_wrapper(struct locator *locator, const uintptr_t *frame) {
    const uintptr_t *top = __builtin_dwarf_cfa();
    uintptr_t pointer = *(const uintptr_t *)__builtin_frame_address(0);
    while (top < frame) {
        struct known_frame *known = place_of(locator, top[-1]);
        if (UNLIKELY(known->address != top[-1]))
            learn(locator, known, top[-1]);
        if (known->rule.kind < FROM_STACK_POINTER)
            return 0;
        top = known->rule.kind == FROM_STACK_POINTER ? top : (const uintptr_t *)pointer;
        top += known->rule.distance;
        pointer = known->rule.saved_pointer ? top[-known->rule.saved_pointer] : pointer;
    }
    return top == frame ? pointer : 0;
}

/* Steps from frame to frame by their known rules. */
__attribute__((noinline, no_sanitize("address"))) static uint32_t
follow_path(struct source_thread *own, const void *frame, const void *caller, bool *is_final) {
    struct locator *locator = own->state;
    const size_t most = ((const struct callsite_options *)own->use->state)->depth;
    const uintptr_t *top = frame, *saved_pointer = NULL;
    uintptr_t path[MOST_DEPTH], address = (uintptr_t)caller;
    uint64_t key = 0;
    size_t depth = 0;
    for (bool is_checked = false;; address = top[-1]) {
        struct known_frame *known = place_of(locator, address);
        if (UNLIKELY(!known->is_permanent && !is_checked)) {
            forget_if_unloaded(locator);
            is_checked = true;
        }
        if (UNLIKELY(known->address != address))
            learn(locator, known, address);
        if (depth > 0 || !known->is_ours_or_binding) {
            path[depth++] = address - 1;
            key = mixed((key ^ key >> 29) + address);
            *is_final = most == 1 && address == (uintptr_t)caller && known->is_permanent;
        }
        const struct frame_rule rule = known->rule;
        if (depth == most || rule.kind == FRAME_IS_OUTERMOST)
            break;
        const uintptr_t *base = top;
        if (top && rule.kind == FROM_FRAME_POINTER)
            base = (const uintptr_t *)(saved_pointer ? *saved_pointer
                                                     : pointer_at_wrapper(locator, frame));
        if (UNLIKELY(rule.kind == FRAME_IS_IRREGULAR || !top || base < top))
            return unwind_fully(own, caller, most);
        top = base + rule.distance;
        saved_pointer = rule.saved_pointer ? top - rule.saved_pointer : saved_pointer;
    }
    struct known_path *known = &locator->paths[key >> (64 - CACHE_BITS)];
    if (UNLIKELY(known->key != key || !known->site))
        *known = (struct known_path){key, define_path(own, path, depth)};
    if (most == 1 && depth == 1)
        place_of(locator, address)->site = known->site;
    return known->site;
}
// NOLINTEND(performance-no-int-to-ptr)

/* A short way for depth 1, which above all calls from Fortran take. */
__attribute__((no_sanitize("address"))) static uint32_t
locate(struct source_thread *own, const void *frame, const void *caller, bool *is_final) {
    const uintptr_t *top = frame;
    for (uintptr_t address = (uintptr_t)caller; top; address = top[-1]) {
        const struct known_frame *known = place_of(own->state, address);
        if (known->address != address || !known->is_permanent)
            break;
        if (known->site) {
            *is_final = top == frame;
            return known->site;
        }
        if (!known->is_ours_or_binding || known->rule.kind != FROM_STACK_POINTER)
            break;
        top += known->rule.distance;
    }
    return follow_path(own, frame, caller, is_final);
}

const struct source callsite_source = {.name = "callsite",
                                       .usage = "callsite[:DEPTH]",
                                       .summary = "the caller of each MPI call",
                                       .takes = TAKES_NUMBER,
                                       .state_size = sizeof(struct callsite_options),
                                       .thread_state_size = sizeof(struct locator),
                                       .set_up = set_up,
                                       .start_thread = start_thread,
                                       .locate = locate,
                                       .stop_thread = stop_thread};
