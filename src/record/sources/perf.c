/* Counters of perf_event_open, as one group for each thread. */
#include "base/array.h"
#include "base/files.h"
#include "record/source_driver/source_interface.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct event {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
    bool is_in_kernel; /* it happens only there, so in user mode it would always read 0 */
};

#define HARDWARE(event) .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##event
#define SOFTWARE(event) .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##event

/* The names are those of the perf command. */
static const struct event known_events[] = {
    {"task-clock", SOFTWARE(TASK_CLOCK)},
    {"cpu-clock", SOFTWARE(CPU_CLOCK)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), .is_in_kernel = true},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), .is_in_kernel = true},
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES)},
    {"instructions", HARDWARE(INSTRUCTIONS)},
    {"cache-references", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", HARDWARE(BRANCH_MISSES)},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)}};

struct group {
    size_t count;
    int files[MOST_COUNTERS];
    uint64_t ids[MOST_COUNTERS];
    bool has_failed;
};

static bool is_spelled(const char *word, const char *name) {
    for (; *name; word++, name++)
        if (strncasecmp(word, name, 1) != 0 && !(*word == '_' && *name == '-'))
            return false;
    return !*word;
}

static bool find_event(const char *word, struct event *event) {
    for (size_t index = 0; index < COUNT_OF(known_events); index++) {
        *event = known_events[index];
        if (is_spelled(word, event->name) || (event->alias && is_spelled(word, event->alias)))
            return true;
    }
    size_t digits = *word == 'r' ? strspn(word + 1, "0123456789abcdefABCDEF") : 0;
    *event = (struct event){word, .type = PERF_TYPE_RAW, .config = strtoull(word + 1, NULL, 16)};
    return digits >= 1 && digits <= 16 && !word[1 + digits];
}

static bool explain(struct error *error) {
    if (errno == ENOENT || errno == EOPNOTSUPP || errno == ENODEV)
        return fail(error, "this machine has no such counter");
    if (errno == EACCES || errno == EPERM)
        return fail(error, "not permitted; see /proc/sys/kernel/perf_event_paranoid");
    return fail_errno(error, "perf_event_open");
}

/* The group is pinned, so it counts all the time or fails, and no value is an estimate. */
static bool add_event(struct group *group, const struct event *event, struct error *error) {
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = event->type,
                                         .config = event->config,
                                         .read_format = PERF_FORMAT_GROUP,
                                         .disabled = group->count == 0,
                                         .pinned = group->count == 0,
                                         .exclude_kernel = !event->is_in_kernel,
                                         .exclude_hv = true};
    int file = (int)syscall(SYS_perf_event_open, &attributes, 0, -1,
                            group->count ? group->files[0] : -1, PERF_FLAG_FD_CLOEXEC);
    if (file < 0)
        return explain(error);
    ioctl(file, PERF_EVENT_IOC_ID, &group->ids[group->count]);
    group->files[group->count++] = file;
    return true;
}

/* The program may have closed the descriptor, and be using its number for a file of its own. */
static bool is_still_ours(const struct group *group, size_t index) {
    uint64_t id = 0;
    return ioctl(group->files[index], PERF_EVENT_IOC_ID, &id) == 0 && id == group->ids[index];
}

static void close_group(struct group *group) {
    for (; group->count > 0; group->count--)
        if (is_still_ours(group, group->count - 1))
            close(group->files[group->count - 1]);
}

static bool try_alone(const struct event *event, struct error *error) {
    struct group trial = {0};
    add_event(&trial, event, error);
    close_group(&trial);
    return !error->failed;
}

static bool is_chosen(const struct source_use *use, const struct event *event) {
    const struct event *chosen = use->state;
    for (size_t index = 0; index < use->counter_count; index++)
        if (strcmp(chosen[index].name, event->name) == 0)
            return true;
    return false;
}

static bool set_up(struct source_use *use, struct error *error) {
    struct event *chosen = use->state;
    struct group trial = {0};
    if (!try_alone(&known_events[0], error))
        return false;
    for (size_t index = 0; index < use->argument_count; index++) {
        struct event event;
        struct error obstacle = {0};
        if (!find_event(use->arguments[index], &event))
            fail(&obstacle, "there is no such event; see 'mpelog run --list-sources'");
        else if (!is_chosen(use, &event) && add_event(&trial, &event, &obstacle) &&
                 source_add_counter(use, event.name))
            chosen[use->counter_count - 1] = event;
        if (obstacle.failed)
            source_refuse(use, use->arguments[index], obstacle.text);
    }
    close_group(&trial);
    return true;
}

static void list(void (*show)(const char *event, const char *obstacle)) {
    for (size_t index = 0; index < COUNT_OF(known_events); index++) {
        struct error obstacle = {0};
        show(known_events[index].name,
             try_alone(&known_events[index], &obstacle) ? NULL : obstacle.text);
    }
}

static bool start_thread(struct source_thread *own, struct error *error) {
    const struct event *chosen = own->use->state;
    struct group *group = own->state;
    for (size_t index = 0; index < own->use->counter_count; index++)
        if (!add_event(group, &chosen[index], error))
            return false;
    return ioctl(group->files[0], PERF_EVENT_IOC_ENABLE, 0) == 0 || explain(error);
}

static uint32_t read_group(struct source_thread *own, enum occasion occasion, int64_t *values) {
    (void)occasion;
    struct group *group = own->state;
    int64_t count_and_values[1 + MOST_COUNTERS];
    size_t size = (1 + group->count) * sizeof *values;
    if (group->has_failed)
        return 0;
    if (!is_still_ours(group, 0) ||
        file_count_read(read(group->files[0], count_and_values, size)) != (ssize_t)size) {
        group->has_failed = true;
        source_tell_failure(own->use, "the program has closed its counters, or others need them");
        return 0;
    }
    memcpy(values, count_and_values + 1, group->count * sizeof *values);
    return (1U << group->count) - 1;
}

static void stop_thread(struct source_thread *own) {
    close_group(own->state);
}

const struct source perf_source = {.name = "perf",
                                   .usage = "perf:EVENT[@RATE]",
                                   .summary = "counters of the kernel and the processor",
                                   .takes = TAKES_EVENTS,
                                   .default_rate = USUAL_READING_RATE,
                                   .state_size = MOST_COUNTERS * sizeof(struct event),
                                   .thread_state_size = sizeof(struct group),
                                   .set_up = set_up,
                                   .list = list,
                                   .start_thread = start_thread,
                                   .read = read_group,
                                   .stop_thread = stop_thread};
