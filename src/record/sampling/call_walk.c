#include "record/sampling/call_walk.h"

#include "base/array.h"
#include "record/calls/fortran_bindings.h"
#include "record/process/caller_state.h"
#include "record/process/modules.h"
#include "record/process/optional_library.h"

#include <gnu/libc-version.h>
#include <unwind.h>

/* Generated code may have any number of return addresses. */
enum { MOST_KNOWN_FRAMES = 1 << 15 };

struct known_frame {
    struct frame_rule rule;
    bool is_ours_or_binding, is_permanent, is_libc;
};

void call_walker_start(struct call_walker *walker, struct thread *thread, bool has_unwinder,
                       size_t most_depth, bool is_frugal) {
    thread_find_stack(thread);
    *walker =
        (struct call_walker){.unwinder = has_unwinder ? unwinder_new(0, 0) : NULL,
                             .most_depth = most_depth,
                             .is_frugal = is_frugal,
                             .frames = MAP_OF(struct known_frame),
                             .stack = stack_bounds_of(thread->stack_start, thread->stack_size)};
}

void call_walker_stop(struct call_walker *walker) {
    unwinder_free(walker->unwinder);
    map_free(&walker->frames);
}

void call_walker_forget(struct call_walker *walker) {
    map_free(&walker->frames);
}

/* The linker gives the bounds of our code where it is linked statically; see isolate.sh. */
extern const char own_code_start[] __asm__("__start_mpelog_text")
    __attribute__((weak, visibility("hidden")));
extern const char own_code_end[] __asm__("__stop_mpelog_text")
    __attribute__((weak, visibility("hidden")));

/* Needs modules_enter. */
static struct known_frame frame_without_rule(uintptr_t address) {
    const struct module *module = module_at(address, modules_generation());
    bool is_ours = own_code_start
                       ? address >= (uintptr_t)own_code_start && address < (uintptr_t)own_code_end
                       : module && module->is_own_library;
    bool is_ours_or_binding = is_ours || is_in_binding(address);
    return (struct known_frame){
        .is_ours_or_binding = is_ours_or_binding,
        .is_permanent = is_ours_or_binding || (module && module->is_permanent),
        .is_libc = module && (uintptr_t)gnu_get_libc_version() - module->start < module->size};
}

__attribute__((noinline)) static struct known_frame learn(struct call_walker *walker,
                                                          uintptr_t address) {
    struct caller_state saved = caller_state_save();
    modules_enter();
    struct known_frame frame = frame_without_rule(address);
    if (walker->unwinder)
        frame.rule = unwinder_frame_rule(walker->unwinder, address - 1);
    modules_leave();
    if (walker->frames.count == MOST_KNOWN_FRAMES)
        call_walker_forget(walker);
    struct known_frame *kept = map_insert(&walker->frames, address);
    if (kept)
        *kept = frame;
    caller_state_restore(saved);
    return frame;
}

static struct known_frame frame_at(struct call_walker *walker, uintptr_t address) {
    const struct known_frame *known = map_find(&walker->frames, address);
    return known ? *known : learn(walker, address);
}

// NOLINTBEGIN(performance-no-int-to-ptr): the stack holds addresses as integers.
/* A walk in progress. */
struct progress {
    struct frame_end at;
    uintptr_t address; /* that it returns to */
    uintptr_t limit;   /* words from here on may not be there */
    bool reads_with_care;
    struct call_walk *walk;
};

__attribute__((no_sanitize("address"))) static bool
read_word(struct progress *progress, const uintptr_t *place, uintptr_t *value) {
    struct call_walk *walk = progress->walk;
    if (progress->reads_with_care) {
        walk->is_repeatable = false;
        int saved_errno = errno;
        bool is_there = unwinder_read_with_care((uintptr_t)place, value);
        errno = saved_errno;
        return is_there;
    }
    if ((uintptr_t)place >= progress->limit)
        return false;
    *value = *place;
    walk->words[walk->word_count++] = (struct stack_word){place, *value};
    return true;
}

/* The limit bounds a frame from above, and the frame before it from below, except where our own
 * code has changed stacks. */
static bool step(struct progress *progress, struct frame_rule rule, bool is_ours) {
    struct frame_end *at = &progress->at;
    uintptr_t base = (uintptr_t)at->top;
    if (rule.kind < FROM_STACK_POINTER || !at->top ||
        (rule.kind == FROM_FRAME_POINTER &&
         !(at->saved_pointer && read_word(progress, at->saved_pointer, &base))))
        return false;
    uintptr_t top = base + rule.distance * sizeof top;
    uintptr_t lowest = top - (rule.saved_pointer ? rule.saved_pointer : 1) * sizeof top;
    if (top % sizeof top || lowest >= top || (!is_ours && lowest < (uintptr_t)at->top))
        return false;
    at->top = (const uintptr_t *)top;
    at->saved_pointer = rule.saved_pointer ? at->top - rule.saved_pointer : at->saved_pointer;
    return read_word(progress, at->top - 1, &progress->address);
}
// NOLINTEND(performance-no-int-to-ptr)

/* Wrappers do not note the frame pointer, as that would cost every call. So this walks up through
 * our own frames, to see where they have saved it. */
static bool reach_wrapper(struct call_walker *walker, struct progress *progress, const void *frame,
                          const void *caller) {
    if (!walker->unwinder || !read_word(progress, progress->at.top - 1, &progress->address))
        return false;
    for (size_t count = 0; progress->address != (uintptr_t)caller; count++) {
        struct known_frame known = frame_at(walker, progress->address);
        if (count == OTHER_FRAMES - 1 || !known.is_ours_or_binding ||
            !step(progress, known.rule, true))
            return false;
    }
    return !frame || progress->at.top == frame;
}

static bool is_on_path(const struct call_walk *walk, uintptr_t address) {
    for (size_t index = 0; index < walk->depth; index++)
        if (walk->path[index] == address - 1)
            return true;
    return false;
}

/* The outermost frame of a coroutine may seem to have a caller, which then is anywhere. False if
 * the walk is not to go on. */
static bool set_limit(struct call_walker *walker, struct progress *progress) {
    if (stack_is_readable_from(&walker->stack, (uintptr_t)progress->at.top))
        progress->limit = walker->stack.end;
    else
        progress->reads_with_care = true;
    return !(progress->reads_with_care && walker->is_frugal);
}

static void add_callers(struct call_walker *walker, struct progress *progress) {
    struct call_walk *walk = progress->walk;
    const uintptr_t *own_pointer = progress->at.saved_pointer;
    size_t telling_words = SIZE_MAX;
    for (size_t count = 0; count < walker->most_depth + OTHER_FRAMES && progress->address;
         count++) {
        if (walker->is_frugal && is_on_path(walk, progress->address))
            return;
        struct known_frame known = frame_at(walker, progress->address);
        walk->is_permanent &= known.is_permanent;
        if (walk->depth > 0 || !known.is_ours_or_binding)
            walk->path[walk->depth++] = progress->address - 1;
        /* The frames in which libc has started the thread never change. */
        if (known.rule.kind == FRAME_IS_OUTERMOST && telling_words < walk->word_count)
            walk->word_count = telling_words;
        if (!known.is_libc || telling_words == SIZE_MAX)
            telling_words = known.is_libc ? walk->word_count : SIZE_MAX;
        if (walk->depth == walker->most_depth || known.rule.kind == FRAME_IS_OUTERMOST ||
            (walk->depth == 1 && !set_limit(walker, progress)))
            return;
        walk->needs_own_words |=
            known.rule.kind == FROM_FRAME_POINTER && progress->at.saved_pointer == own_pointer;
        if (!step(progress, known.rule, false)) {
            /* Unwinding in full reads wherever a frame points. */
            walk->is_stuck = walk->depth == 0 || !walker->unwinder ||
                             (known.rule.kind == FRAME_IS_IRREGULAR && !progress->reads_with_care);
            return;
        }
    }
}

void call_walk(struct call_walker *walker, struct frame_end start, const void *frame,
               const void *caller, struct call_walk *walk) {
    struct progress progress = {.at = start, .limit = UINTPTR_MAX, .walk = walk};
    walk->depth = walk->word_count = 0;
    walk->needs_own_words = walk->is_stuck = false;
    walk->is_permanent = true;
    walk->is_repeatable = frame;
    if (!reach_wrapper(walker, &progress, frame, caller)) {
        progress.at = (struct frame_end){.top = frame};
        progress.address = (uintptr_t)caller;
        walk->word_count = 0;
    }
    walk->own_word_count = walk->word_count;
    add_callers(walker, &progress);
}

static struct {
    __typeof__(_Unwind_Backtrace) *backtrace;
    __typeof__(_Unwind_GetIP) *return_address;
    __typeof__(_Unwind_GetCFA) *end_of_callee;
} libgcc;

void call_walk_load_libgcc(void) {
    static const struct optional_function functions[] = {{"_Unwind_GetIP", &libgcc.return_address},
                                                         {"_Unwind_GetCFA", &libgcc.end_of_callee},
                                                         {"_Unwind_Backtrace", &libgcc.backtrace}};
    if (!libgcc.backtrace)
        optional_library_load("libgcc_s.so.1", functions, COUNT_OF(functions), &(struct error){0});
}

struct full_walk {
    struct call_walker *walker;
    struct call_walk *walk;
    uintptr_t caller; /* 0 once it is reached */
    size_t frames;
    const uintptr_t *top; /* of the latest frame that was left */
};

/* libgcc trusts every table, so this stops it before it leaves a frame that it need not. */
static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context) {
    struct full_walk *full = context;
    struct call_walk *walk = full->walk;
    size_t most = full->walker->is_frugal ? 1 : full->walker->most_depth;
    uintptr_t address = libgcc.return_address(frame);
    if (!address || ++full->frames > most + (size_t)2 * OTHER_FRAMES)
        return _URC_END_OF_STACK;
    if (full->caller && address != full->caller)
        return _URC_NO_REASON;
    full->caller = 0;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    full->top = (const uintptr_t *)libgcc.end_of_callee(frame);
    struct known_frame known = frame_without_rule(address);
    walk->is_permanent &= known.is_permanent;
    if (walk->depth > 0 || !known.is_ours_or_binding)
        walk->path[walk->depth++] = address - 1;
    return walk->depth == most ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* libgcc does not tell where a return address lies. So this notes each word of the binding's frames
 * that holds the program's, and is false if there is none. */
__attribute__((no_sanitize("address"))) static bool
note_return_address(struct call_walk *walk, const uintptr_t *bottom, const uintptr_t *top) {
    walk->word_count = walk->own_word_count = 0;
    walk->needs_own_words = false;
    for (const uintptr_t *place = bottom; place < top; place++) {
        if (*place != walk->path[0] + 1)
            continue;
        if (walk->word_count == COUNT_OF(walk->words))
            return false;
        walk->words[walk->word_count++] = (struct stack_word){place, *place};
    }
    return walk->word_count > 0;
}

void call_walk_fully(struct call_walker *walker, const void *frame, const void *caller,
                     struct call_walk *walk) {
    struct full_walk full = {.walker = walker, .walk = walk, .caller = (uintptr_t)caller};
    if (!libgcc.backtrace)
        return;
    struct caller_state saved = caller_state_save();
    walk->depth = 0;
    modules_enter();
    libgcc.backtrace(add_frame, &full);
    modules_leave();
    caller_state_restore(saved);
    walk->is_repeatable = walk->depth == 1 && (walker->is_frugal || walker->most_depth == 1) &&
                          stack_is_readable_from(&walker->stack, (uintptr_t)frame) &&
                          stack_is_readable_from(&walker->stack, (uintptr_t)full.top) &&
                          note_return_address(walk, frame, full.top);
}
