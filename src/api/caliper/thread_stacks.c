#include "api/caliper/thread_stacks.h"

#include "api/caliper/control.h"
#include "base/hash.h"
#include "model/limits.h"
#include "record/process/modules.h"

#include <errno.h>
#include <stdlib.h>

/* One that never ends leaves the others room within the limit of a thread. */
enum { DEEPEST_STACK = LIMIT_DEPTH / 4 };

_Thread_local struct thread_stacks *own_stacks;

static pthread_key_t exit_key;
static bool has_exit_key;
static void (*end_open_annotations)(void);

static void free_stack(struct stack *stack) {
    for (size_t index = 0; index < stack->entries.capacity; index++)
        bytes_free(&stack->entries.items[index].copy);
    free(stack->entries.items);
}

static void free_thread_stacks(void *argument) {
    struct thread_stacks *own = argument;
    if (this_thread)
        end_open_annotations();
    own_stacks = NULL;
    free_stack(&own->regions);
    for (size_t index = 0; index < own->attributes.count; index++)
        free_stack(&own->attributes.items[index]);
    free(own->attributes.items);
    bytes_free(&own->room);
    free(own);
}

void thread_stacks_at_exit(void (*end_open)(void)) {
    end_open_annotations = end_open;
    has_exit_key = pthread_key_create(&exit_key, free_thread_stacks) == 0;
}

struct thread_stacks *thread_stacks_create(void) {
    int saved_errno = errno;
    control_start();
    own_stacks = calloc(1, sizeof *own_stacks);
    if (!own_stacks)
        run_count(CLOG_DROPPED_RECORDS);
    else if (has_exit_key)
        pthread_setspecific(exit_key, own_stacks);
    errno = saved_errno;
    return own_stacks;
}

/* A name in a buffer that is used again is found by its hash, which still needs no lock. */
struct label *cache_look_up_slowly(struct cached_label *cache, const char *name,
                                   struct label *(*find)(const char *name)) {
    struct cached_label *by_hash = cache_slot(cache, hash_span(0, span_of(name)));
    if (!cache_holds(by_hash, name))
        *by_hash = (struct cached_label){find(name), NULL};
    struct label *label = by_hash->label;
    bool is_lasting = is_constant_of_program(name) && cache_holds(by_hash, name);
    *cache_slot(cache, (uintptr_t)name) = (struct cached_label){label, is_lasting ? name : NULL};
    return label;
}

bool stack_grow(struct stack *stack) {
    int saved_errno = errno;
    size_t old = stack->entries.capacity;
    bool has_room = !stack->excess && old < DEEPEST_STACK && ARRAY_RESERVE(stack->entries, old + 1);
    errno = saved_errno;
    if (has_room) {
        memset(stack->entries.items + old, 0,
               (stack->entries.capacity - old) * sizeof(struct entry));
        return true;
    }
    stack->excess++;
    run_count(CLOG_BAD_ARGUMENTS);
    SAY_ONCE("annotations are nested %zu deep, and deeper ones are not logged; is an end missing?",
             old);
    return false;
}
