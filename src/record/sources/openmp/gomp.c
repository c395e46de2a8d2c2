#include "record/sources/openmp/gomp.h"

#include "base/array.h"
#include "base/hash.h"
#include "record/sources/openmp/states.h"

#include <dlfcn.h>

typedef void body(void *data);

/* Each sort of hook below has a list of the runtime's functions, without their "GOMP_". */
#define LOOPS_WITH_CHUNK(X)                                                                        \
    X(parallel_loop_static)                                                                        \
    X(parallel_loop_dynamic)                                                                       \
    X(parallel_loop_guided)                                                                        \
    X(parallel_loop_nonmonotonic_dynamic)                                                          \
    X(parallel_loop_nonmonotonic_guided)
#define LOOPS(X)                                                                                   \
    X(parallel_loop_runtime)                                                                       \
    X(parallel_loop_nonmonotonic_runtime)                                                          \
    X(parallel_loop_maybe_nonmonotonic_runtime)
#define BARRIERS(X) X(barrier) X(loop_end) X(sections_end)
#define BARRIERS_WITH_CANCEL(X) X(barrier_cancel) X(loop_end_cancel) X(sections_end_cancel)
#define TASK_LOOPS(X) X(taskloop) X(taskloop_ull)
#define OTHERS(X)                                                                                  \
    X(parallel) X(parallel_reductions) X(parallel_sections) X(single_copy_start) X(task)
#define ALL_HOOKS(X)                                                                               \
    LOOPS_WITH_CHUNK(X) LOOPS(X) BARRIERS(X) BARRIERS_WITH_CANCEL(X) TASK_LOOPS(X) OTHERS(X)

#define NUMBER(name) HOOK_##name,
enum { ALL_HOOKS(NUMBER) HOOK_COUNT };

static void *runtime; /* from dlopen, and never closed */
static any_function *reals[HOOK_COUNT];
static int (*get_level)(void), (*get_thread_number)(void);
static const char *_Atomic obstacle;

#define REAL(name) ((__typeof__(&hook_##name))reals[HOOK_##name])

/* It takes the place of the body's data. */
struct region {
    void *reductions; /* the runtime looks for them in the first word */
    body *function;
    void *data;
    struct team *team;
};

static void run_body(void *context) {
    const struct region *region = context;
    int number = get_thread_number();
    if (number > 0)
        team_join(region->team, (unsigned)number);
    region->function(region->data);
    wait_begin();
}

/* Changes the two arguments if the region is logged. */
static void open_region(struct region *region, body **function, void **data) {
    *region = (struct region){.function = *function, .data = *data};
    if (states_are_on() && get_level() == 0 && (region->team = team_begin((uintptr_t)*function))) {
        *function = run_body;
        *data = region;
    }
}

static void close_region(const struct region *region) {
    if (region->team)
        team_end();
}

#define REGION_HOOK(name, parameters, ...)                                                         \
    static void hook_##name parameters {                                                           \
        struct region region;                                                                      \
        open_region(&region, &function, &data);                                                    \
        REAL(name)(function, data, threads, __VA_ARGS__);                                          \
        close_region(&region);                                                                     \
    }
#define LOOP_WITH_CHUNK_HOOK(name)                                                                 \
    REGION_HOOK(name,                                                                              \
                (body * function, void *data, unsigned threads, long start, long end, long step,   \
                 long chunk, unsigned flags),                                                      \
                start, end, step, chunk, flags)
#define LOOP_HOOK(name)                                                                            \
    REGION_HOOK(name,                                                                              \
                (body * function, void *data, unsigned threads, long start, long end, long step,   \
                 unsigned flags),                                                                  \
                start, end, step, flags)

LOOPS_WITH_CHUNK(LOOP_WITH_CHUNK_HOOK)
LOOPS(LOOP_HOOK)
REGION_HOOK(parallel, (body * function, void *data, unsigned threads, unsigned flags), flags)
REGION_HOOK(parallel_sections,
            (body * function, void *data, unsigned threads, unsigned count, unsigned flags), count,
            flags)

static unsigned hook_parallel_reductions(body *function, void *data, unsigned threads,
                                         unsigned flags) {
    struct region region;
    open_region(&region, &function, &data);
    region.reductions = *(void **)region.data;
    unsigned used_threads = REAL(parallel_reductions)(function, data, threads, flags);
    close_region(&region);
    return used_threads;
}

static bool begins_wait(void) {
    bool is_logged = is_in_region() && get_level() == 1;
    if (is_logged)
        wait_begin();
    return is_logged;
}

#define BARRIER_HOOK(name)                                                                         \
    static void hook_##name(void) {                                                                \
        bool is_logged = begins_wait();                                                            \
        REAL(name)();                                                                              \
        if (is_logged)                                                                             \
            wait_end();                                                                            \
    }
#define BARRIER_HOOK_RETURNING(type, name)                                                         \
    static type hook_##name(void) {                                                                \
        bool is_logged = begins_wait();                                                            \
        type result = REAL(name)();                                                                \
        if (is_logged)                                                                             \
            wait_end();                                                                            \
        return result;                                                                             \
    }
#define BARRIER_WITH_CANCEL_HOOK(name) BARRIER_HOOK_RETURNING(bool, name)

BARRIERS(BARRIER_HOOK)
BARRIERS_WITH_CANCEL(BARRIER_WITH_CANCEL_HOOK)
BARRIER_HOOK_RETURNING(void *, single_copy_start)

/* A thread at a barrier runs tasks, which is no waiting. The runtime owns the layout of a task's
 * data, so each function of a task gets a stand-in of its own that needs none. */
enum { STAND_INS = 512 };
static body *_Atomic task_functions[STAND_INS];

__attribute__((noinline)) static void run_task(void *data, unsigned index) {
    bool was_waiting = wait_end();
    task_functions[index](data);
    if (was_waiting)
        wait_begin();
}

/* They count in octal. */
#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n)                                                                             \
    TIMES_8(X, n##0)                                                                               \
    TIMES_8(X, n##1)                                                                               \
    TIMES_8(X, n##2)                                                                               \
    TIMES_8(X, n##3) TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define TIMES_512(X)                                                                               \
    TIMES_64(X, 00)                                                                                \
    TIMES_64(X, 01)                                                                                \
    TIMES_64(X, 02) TIMES_64(X, 03) TIMES_64(X, 04) TIMES_64(X, 05) TIMES_64(X, 06) TIMES_64(X, 07)
#define DEFINE_STAND_IN(index)                                                                     \
    static void task_##index(void *data) {                                                         \
        run_task(data, index);                                                                     \
    }
#define NAME_STAND_IN(index) task_##index,

TIMES_512(DEFINE_STAND_IN)

static body *stand_in_for(body *function) {
    static body *const stand_ins[STAND_INS] = {TIMES_512(NAME_STAND_IN)};
    if (!is_in_region())
        return function;
    uint64_t hash = hash_word(0, (uintptr_t)function);
    for (unsigned tries = 0; tries < STAND_INS; tries++) {
        size_t index = (hash + tries) % STAND_INS;
        body *holder = task_functions[index];
        if ((!holder &&
             atomic_compare_exchange_strong(&task_functions[index], &holder, function)) ||
            holder == function)
            return stand_ins[index];
    }
    obstacle = "the program has over 512 task constructs, and the rest may show as barrier waits";
    return function;
}

static void hook_task(body *function, void *data, void (*copy)(void *, void *), long size,
                      long alignment, bool is_deferred, unsigned flags, void **dependences,
                      int priority, void *detach) {
    REAL(task)
    (stand_in_for(function), data, copy, size, alignment, is_deferred, flags, dependences, priority,
     detach);
}

#define TASK_LOOP_HOOK(name)                                                                       \
    static void hook_##name(body *function, void *data, void (*copy)(void *, void *), long size,   \
                            long alignment, unsigned flags, unsigned long tasks, int priority,     \
                            long start, long end, long step) {                                     \
        REAL(name)                                                                                 \
        (stand_in_for(function), data, copy, size, alignment, flags, tasks, priority, start, end,  \
         step);                                                                                    \
    }

TASK_LOOPS(TASK_LOOP_HOOK)

#define ROW(name) {"GOMP_" #name, (any_function *)hook_##name},
static const struct {
    const char *name;
    any_function *function;
} hooks[] = {ALL_HOOKS(ROW)};

/* LLVM's runtime may be installed under GCC's name. */
static bool open_runtime(const char *path) {
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle || dlsym(handle, "__kmpc_fork_call"))
        return false;
    get_level = (int (*)(void))dlsym(handle, "omp_get_level");
    get_thread_number = (int (*)(void))dlsym(handle, "omp_get_thread_num");
    for (size_t index = 0; index < HOOK_COUNT; index++)
        reals[index] = (any_function *)dlsym(handle, hooks[index].name);
    runtime = get_level && get_thread_number ? handle : NULL;
    return runtime;
}

bool gomp_bind(const char *path, bool is_alone) {
    if (!runtime && !open_runtime(path))
        return false;
    for (size_t index = 0; index < HOOK_COUNT; index++) {
        any_function *first = (any_function *)dlsym(RTLD_DEFAULT, hooks[index].name);
        if (reals[index] && (first ? first != reals[index] : !is_alone)) {
            obstacle = "another runtime or tool may serve the calls to libgomp";
            return false;
        }
    }
    return true;
}

any_function *gomp_hook(const char *name, any_function *present, const void *unused) {
    (void)present, (void)unused;
    for (size_t index = 0; strncmp(name, "GOMP_", 5) == 0 && index < HOOK_COUNT; index++)
        if (reals[index] && strcmp(name, hooks[index].name) == 0)
            return hooks[index].function;
    return NULL;
}

const char *gomp_obstacle(void) {
    return obstacle;
}
