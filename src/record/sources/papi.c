/* PAPI's counters, in an event set for each component and thread. */
#include "record/source_driver/source_interface.h"

#define DESCRIPTION                                                                                \
    .name = "papi", .usage = "papi:EVENT[@RATE]", .summary = "PAPI's preset and native events",    \
    .takes = TAKES_EVENTS, .default_rate = USUAL_READING_RATE

#if __has_include(<papi.h>)

#include "base/array.h"
#include "base/held_file.h"
#include "base/loaded_object.h"
#include "record/process/optional_library.h"

#include <papi.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define FUNCTIONS(ROW)                                                                             \
    ROW(library_init)                                                                              \
    ROW(thread_init)                                                                               \
    ROW(unregister_thread)                                                                         \
    ROW(strerror)                                                                                  \
    ROW(num_components)                                                                            \
    ROW(get_component_info)                                                                        \
    ROW(get_event_component)                                                                       \
    ROW(get_event_info)                                                                            \
    ROW(event_name_to_code)                                                                        \
    ROW(enum_event)                                                                                \
    ROW(create_eventset)                                                                           \
    ROW(add_named_event)                                                                           \
    ROW(start)                                                                                     \
    ROW(read)                                                                                      \
    ROW(stop)                                                                                      \
    ROW(cleanup_eventset)                                                                          \
    ROW(destroy_eventset)

#define POINTER(name) __typeof__(PAPI_##name) *(name);
static struct { FUNCTIONS(POINTER) } papi;

/* Threads may come and go at once, and PAPI's tables of events are not made for that. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The events that were asked of one component. */
struct batch {
    int index;
    const struct component *component;
    size_t count;
    const char *names[MOST_COUNTERS];
    size_t counters[MOST_COUNTERS];
    bool is_real[MOST_COUNTERS];
};

/* How a component differs from the rest. A step that is NULL is the usual one. */
struct component {
    const char *name;
    const char *condition; /* on the program, so that the list cannot try it */
    /* It measures the node or a device, slowly: so only thread 0 reads it, and only at calls. */
    bool is_read_at_calls_only;
    /* These return a PAPI code. */
    int (*set_up)(const struct batch *batch, int *set);
    int (*start)(int set);
    int (*read)(const struct batch *batch, int set, long long *values, uint32_t *valid);
    int (*stop)(int set);
    int (*tear_down)(int *set);
};

struct batches {
    size_t count;
    struct batch items[MOST_COUNTERS];
};

struct event_sets {
    int sets[MOST_COUNTERS];
    bool is_running[MOST_COUNTERS], has_failed[MOST_COUNTERS];
    /* PAPI would go on using descriptors that the program has closed. It does not tell which are
     * its own, so we open one before and one after them, and stop when either is gone. */
    struct held_file sentinels[2];
};

static void open_sentinel(struct held_file *file) {
    held_file_adopt(file, memfd_create("mpelog-papi", MFD_CLOEXEC));
}

static bool has_its_descriptors(const struct event_sets *sets) {
    return held_file_descriptor(&sets->sentinels[0]) >= 0 &&
           held_file_descriptor(&sets->sentinels[1]) >= 0;
}

#define STEP(batch, step) ((batch)->component->step ? (batch)->component->step : usual_##step)

static int usual_set_up(const struct batch *batch, int *set) {
    int code = papi.create_eventset(set);
    for (size_t index = 0; code == PAPI_OK && index < batch->count; index++)
        code = papi.add_named_event(*set, batch->names[index]);
    return code;
}

static int usual_start(int set) {
    return papi.start(set);
}

/* PAPI passes a double as its bits. */
static double as_double(long long bits) {
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static bool round_real(long long *value) {
    double real = as_double(*value);
    if (!(real > -0x1p63 && real < 0x1p63))
        return false;
    *value = (long long)(real < 0 ? real - 0.5 : real + 0.5);
    return true;
}

static int usual_read(const struct batch *batch, int set, long long *values, uint32_t *valid) {
    int code = papi.read(set, values);
    for (size_t index = 0; code == PAPI_OK && index < batch->count; index++)
        *valid |= (uint32_t)(!batch->is_real[index] || round_real(&values[index])) << index;
    return code;
}

static int usual_stop(int set) {
    long long values[MOST_COUNTERS];
    return papi.stop(set, values);
}

static int usual_tear_down(int *set) {
    papi.cleanup_eventset(*set);
    return papi.destroy_eventset(set);
}

/* A software-defined counter reads -1 until its library has registered it. PAPI does not tell its
 * type, but the bits of a double would be a count of more than 10^18. */
static int read_software_defined(const struct batch *batch, int set, long long *values,
                                 uint32_t *valid) {
    int code = papi.read(set, values);
    for (size_t index = 0; code == PAPI_OK && index < batch->count; index++) {
        bool is_real = values[index] > 1LL << 60 || values[index] < -(1LL << 60);
        *valid |= (uint32_t)(is_real ? round_real(&values[index]) : values[index] != -1) << index;
    }
    return code;
}

#define OF_THE_NODE(component)                                                                     \
    { .name = #component, .is_read_at_calls_only = true }

static const struct component usual_component,
    components[] = {{.name = "sde",
                     .condition = ", in a program that links libsde",
                     .read = read_software_defined},
                    OF_THE_NODE(perf_event_uncore),
                    OF_THE_NODE(rapl),
                    OF_THE_NODE(powercap),
                    OF_THE_NODE(coretemp),
                    OF_THE_NODE(lmsensors),
                    OF_THE_NODE(net),
                    OF_THE_NODE(infiniband),
                    OF_THE_NODE(lustre),
                    OF_THE_NODE(nvml),
                    OF_THE_NODE(rocm_smi)};

static const struct component *component_at(int index) {
    const PAPI_component_info_t *info = papi.get_component_info(index);
    for (size_t row = 0; info && row < COUNT_OF(components); row++)
        if (strcmp(components[row].name, info->name) == 0)
            return &components[row];
    return &usual_component;
}

static const char *meaning_of(int code) {
    const char *text = papi.strerror(code);
    return text ? text : "unknown error in PAPI";
}

static unsigned long thread_id(void) {
    return (unsigned long)gettid();
}

static int is_papi(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    return object_is_named(object, "libpapi.so");
}

static bool load(struct error *error) {
#define IMPORT(name) {"PAPI_" #name, &papi.name},
    static const struct optional_function functions[] = {FUNCTIONS(IMPORT)};
    static bool is_loaded, is_ready;
    /* A thread can run only one set of each component, so ours would make the program's fail. */
    if (!is_loaded && dl_iterate_phdr(is_papi, NULL))
        return fail(error, "the program uses PAPI itself");
    char file[32];
    snprintf(file, sizeof file, "libpapi.so.%d.%d", PAPI_VERSION_MAJOR(PAPI_VERSION),
             PAPI_VERSION_MINOR(PAPI_VERSION));
    is_loaded = is_loaded || optional_library_load(file, functions, COUNT_OF(functions), error);
    if (!is_loaded || is_ready)
        return is_ready;
    int code = papi.library_init(PAPI_VER_CURRENT);
    code = code == PAPI_VER_CURRENT ? papi.thread_init(thread_id) : code < 0 ? code : PAPI_EINVAL;
    is_ready = code == PAPI_OK;
    return is_ready || fail(error, "PAPI does not start: %s", meaning_of(code));
}

static int try_out(const struct batch *batch) {
    int set = PAPI_NULL, code = STEP(batch, set_up)(batch, &set);
    if (set != PAPI_NULL)
        STEP(batch, tear_down)(&set);
    return code;
}

static struct batch *batch_of(struct batches *batches, int component) {
    struct batch *batch = batches->items;
    while (batch < batches->items + batches->count && batch->index != component)
        batch++;
    batch->index = component;
    batch->component = component_at(component);
    return batch;
}

/* It is tried with those before it, since a processor can count only some events together. */
static int add_event(struct source_use *use, const char *name) {
    struct batches *batches = use->state;
    PAPI_event_info_t info;
    int event = 0, code = papi.event_name_to_code(name, &event);
    if (code != PAPI_OK)
        return code;
    struct batch *batch = batch_of(batches, papi.get_event_component(event)), longer = *batch;
    longer.names[longer.count] = name;
    longer.counters[longer.count] = use->counter_count;
    longer.is_real[longer.count++] =
        papi.get_event_info(event, &info) == PAPI_OK && info.data_type == PAPI_DATATYPE_FP64;
    code = try_out(&longer);
    if (code == PAPI_OK && source_add_counter(use, name)) {
        batches->count += batch->count == 0;
        *batch = longer;
    }
    return code;
}

static bool set_up(struct source_use *use, struct error *error) {
    pthread_mutex_lock(&lock);
    bool is_ready = load(error);
    for (size_t index = 0; is_ready && index < use->argument_count; index++) {
        int code = add_event(use, use->arguments[index]);
        if (code != PAPI_OK)
            source_refuse(use, use->arguments[index], meaning_of(code));
    }
    pthread_mutex_unlock(&lock);
    return is_ready;
}

static void list(struct source_use *use, void (*show)(const char *event, const char *obstacle)) {
    (void)use;
    char text[PAPI_HUGE_STR_LEN];
    size_t presets = 0;
    int event = PAPI_PRESET_MASK;
    for (int code = papi.enum_event(&event, PAPI_ENUM_FIRST); code == PAPI_OK;
         code = papi.enum_event(&event, PAPI_PRESET_ENUM_AVAIL)) {
        PAPI_event_info_t info;
        if (papi.get_event_info(event, &info) != PAPI_OK || info.count == 0)
            continue;
        struct batch alone = {.component = &usual_component, .count = 1, .names = {info.symbol}};
        if (try_out(&alone) == PAPI_OK) {
            show(info.symbol, NULL);
            presets++;
        }
    }
    if (presets == 0)
        show("PAPI_*", "this machine has no counter for any preset");
    for (int index = 0; index < papi.num_components(); index++) {
        const PAPI_component_info_t *info = papi.get_component_info(index);
        const char *condition = component_at(index)->condition;
        snprintf(text, sizeof text, "%s:::*%s", info->name, condition ? condition : "");
        show(text, info->disabled && !condition ? info->disabled_reason : NULL);
    }
}

/* Returns the first failure. The other components go on. */
static int start_sets(const struct batches *batches, struct event_sets *own, bool is_first_thread) {
    int failure = PAPI_OK;
    for (size_t index = 0; index < batches->count; index++) {
        const struct batch *batch = &batches->items[index];
        own->sets[index] = PAPI_NULL;
        if (batch->component->is_read_at_calls_only && !is_first_thread)
            continue;
        int code = STEP(batch, set_up)(batch, &own->sets[index]);
        code = code == PAPI_OK ? STEP(batch, start)(own->sets[index]) : code;
        own->is_running[index] = code == PAPI_OK;
        failure = failure == PAPI_OK ? code : failure;
    }
    return failure;
}

static bool start_thread(struct source_thread *own, struct error *error) {
    (void)error;
    struct event_sets *sets = own->state;
    pthread_mutex_lock(&lock);
    open_sentinel(&sets->sentinels[0]);
    int code = start_sets(own->use->state, sets, own->thread->index == 0);
    open_sentinel(&sets->sentinels[1]);
    pthread_mutex_unlock(&lock);
    if (code != PAPI_OK)
        source_tell_failure(own->use, meaning_of(code));
    return true;
}

static uint32_t read_sets(struct source_thread *own, enum occasion occasion, int64_t *values) {
    const struct batches *batches = own->use->state;
    struct event_sets *sets = own->state;
    uint32_t all_valid = 0;
    if (!has_its_descriptors(sets)) {
        source_tell_failure(own->use, "the program has closed its counters");
        return 0;
    }
    for (size_t index = 0; index < batches->count; index++) {
        const struct batch *batch = &batches->items[index];
        if (!sets->is_running[index] || sets->has_failed[index] ||
            (batch->component->is_read_at_calls_only && occasion != AT_CALL))
            continue;
        long long numbers[MOST_COUNTERS] = {0};
        uint32_t valid = 0;
        int code = STEP(batch, read)(batch, sets->sets[index], numbers, &valid);
        sets->has_failed[index] = code != PAPI_OK;
        if (code != PAPI_OK)
            source_tell_failure(own->use, meaning_of(code));
        for (size_t event = 0; event < batch->count; event++) {
            values[batch->counters[event]] = numbers[event];
            all_valid |= (valid >> event & 1) << batch->counters[event];
        }
    }
    return all_valid;
}

static void stop_thread(struct source_thread *own) {
    const struct batches *batches = own->use->state;
    struct event_sets *sets = own->state;
    bool is_usable = has_its_descriptors(sets);
    held_file_close(&sets->sentinels[0]);
    held_file_close(&sets->sentinels[1]);
    if (!is_usable)
        return;
    pthread_mutex_lock(&lock);
    for (size_t index = 0; index < batches->count; index++) {
        const struct batch *batch = &batches->items[index];
        if (sets->is_running[index])
            STEP(batch, stop)(sets->sets[index]);
        if (sets->sets[index] != PAPI_NULL)
            STEP(batch, tear_down)(&sets->sets[index]);
    }
    papi.unregister_thread();
    pthread_mutex_unlock(&lock);
}

const struct source papi_source = {DESCRIPTION,
                                   .state_size = sizeof(struct batches),
                                   .thread_state_size = sizeof(struct event_sets),
                                   .set_up = set_up,
                                   .list = list,
                                   .start_thread = start_thread,
                                   .read = read_sets,
                                   .stop_thread = stop_thread};

#else

static bool set_up(struct source_use *use, struct error *error) {
    (void)use;
    return fail(error, "mpelog was built without papi.h");
}

const struct source papi_source = {DESCRIPTION, .set_up = set_up};

#endif
