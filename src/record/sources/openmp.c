/* OpenMP's parallel regions and barrier waits, as states. This finds the runtimes, and openmp/ has
 * the rest. Nothing is rewritten in a process that does not ask for the source. */
#include "base/own_stack.h"
#include "record/process/caller_state.h"
#include "record/source_driver/source_interface.h"
#include "record/sources/openmp/gomp.h"
#include "record/sources/openmp/ompt.h"
#include "record/sources/openmp/states.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { SCANS_A_SECOND = 10 };

/* Whoever holds the flag scans, and no other thread waits for that. */
static atomic_flag is_scanning = ATOMIC_FLAG_INIT;
static _Atomic uint64_t scanned_loads;
static atomic_bool has_runtime, follows_gomp;

struct scan {
    uint64_t loads;
    int runtimes;
    char gomp_path[PATH_MAX];
};

static bool is_gomp(const struct dl_phdr_info *object) {
    return object_is_named(object, "libgomp") && !object_is_named(object, "libgomp-plugin");
}

static bool is_runtime(const struct dl_phdr_info *object) {
    return is_gomp(object) || object_is_named(object, "libomp.") ||
           object_is_named(object, "libomp-") || object_is_named(object, "libiomp5") ||
           object_is_named(object, "libnvomp");
}

/* An object that has come since the scan began may be only half loaded. Both stop at that. */
static int find_runtime(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    struct scan *scan = context;
    if (object->dlpi_adds != scan->loads)
        return true;
    if (!is_runtime(object))
        return false;
    scan->runtimes++;
    ompt_attach(object);
    if (is_gomp(object) && !*scan->gomp_path)
        snprintf(scan->gomp_path, sizeof scan->gomp_path, "%s", object->dlpi_name);
    return false;
}

static int hook_caller_of_gomp(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    if (object->dlpi_adds != ((const struct scan *)context)->loads)
        return true;
    if (!is_runtime(object))
        slots_rewrite(object, gomp_hook, NULL);
    return false;
}

static void scan_objects(void *unused) {
    (void)unused;
    struct scan scan = {.loads = loader_counts().loads};
    /* It takes the loader's lock, and so waits for any dlopen that is under way. */
    dladdr(&is_scanning, &(Dl_info){0});
    if (dl_iterate_phdr(find_runtime, &scan))
        return;
    has_runtime = has_runtime || scan.runtimes > 0;
    bool is_bound = *scan.gomp_path && gomp_bind(scan.gomp_path, scan.runtimes == 1);
    dlerror();
    if (is_bound && dl_iterate_phdr(hook_caller_of_gomp, &scan))
        return;
    follows_gomp = follows_gomp || is_bound;
    scanned_loads = scan.loads;
}

static void scan_if_new(void) {
    if (loader_counts().loads == scanned_loads || atomic_flag_test_and_set(&is_scanning))
        return;
    struct caller_state saved = caller_state_save();
    call_on_own_stack(scan_objects, NULL);
    caller_state_restore(saved);
    atomic_flag_clear(&is_scanning);
}

/* LLVM's runtime often starts before MPI_Init, and then it is too late. */
__attribute__((constructor)) static void attach_early(void) {
    const char *sources = getenv("MPE_SOURCES");
    if (sources && strcasestr(sources, "openmp"))
        dl_iterate_phdr(find_runtime, &(struct scan){.loads = loader_counts().loads});
}

static bool start(struct source_use *use, struct run *run, struct error *error) {
    (void)use, (void)error;
    pthread_mutex_lock(&run_lock);
    states_define(run);
    pthread_mutex_unlock(&run_lock);
    scan_if_new();
    states_switch(true);
    return true;
}

/* It has no counters, and takes its turns to look for libraries that have been loaded since. */
static uint32_t look_again(struct source_thread *own, enum occasion occasion, int64_t *values) {
    (void)own, (void)values;
    if (occasion == AT_CALL)
        scan_if_new();
    return 0;
}

static void pause_states(struct source_use *use, bool is_paused) {
    (void)use;
    states_switch(!is_paused);
}

static const char *obstacle(void) {
    if (!has_runtime)
        return "the program has loaded no OpenMP runtime as a shared library";
    if (follows_gomp)
        return gomp_obstacle();
    if (ompt_is_attached())
        return ompt_obstacle();
    return gomp_obstacle() ? gomp_obstacle() : "the program's OpenMP runtime cannot be followed";
}

/* Only now is it sure that no runtime will come, or start. */
static void stop(struct source_use *use) {
    states_switch(false);
    if (obstacle())
        source_tell_failure(use, obstacle());
}

const struct source openmp_source = {.name = "openmp",
                                     .usage = "openmp",
                                     .summary = "parallel regions and barrier waits of each thread",
                                     .default_rate = SCANS_A_SECOND,
                                     .start = start,
                                     .pause = pause_states,
                                     .stop = stop,
                                     .read = look_again};
