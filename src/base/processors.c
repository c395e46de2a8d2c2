#include "base/processors.h"

#include "base/array.h"
#include "base/files.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { WORD_BITS = 8 * sizeof(unsigned long), TEXT_SIZE = 4096 };

static bool has(const struct processors *set, long number) {
    return number < MOST_PROCESSORS && (set->words[number / WORD_BITS] >> number % WORD_BITS & 1);
}

struct processors processors_parse(const char *text) {
    struct processors set = {0};
    for (char *end; *text >= '0' && *text <= '9'; text = end + (*end == ',')) {
        long first = strtol(text, &end, 10), last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        for (long number = first; number <= last && number < MOST_PROCESSORS; number++)
            set.words[number / WORD_BITS] |= 1UL << number % WORD_BITS;
    }
    return set;
}

void processors_append_text(const struct processors *set, struct bytes *text) {
    const char *separator = "";
    for (int last = 0; last < MOST_PROCESSORS; last++) {
        if (!has(set, last))
            continue;
        int first = last;
        while (has(set, last + 1))
            last++;
        char range[32];
        int size = first == last ? snprintf(range, sizeof range, "%s%d", separator, first)
                                 : snprintf(range, sizeof range, "%s%d-%d", separator, first, last);
        bytes_append(text, range, (size_t)size);
        separator = ",";
    }
}

int processors_count(const struct processors *set) {
    int count = 0;
    for (size_t index = 0; index < COUNT_OF(set->words); index++)
        count += __builtin_popcountl(set->words[index]);
    return count;
}

void processors_add(struct processors *set, const struct processors *more) {
    for (size_t index = 0; index < COUNT_OF(set->words); index++)
        set->words[index] |= more->words[index];
}

bool processors_include(const struct processors *set, const struct processors *part) {
    for (size_t index = 0; index < COUNT_OF(set->words); index++)
        if (part->words[index] & ~set->words[index])
            return false;
    return true;
}

/* Returns the text, which is empty if the file cannot be read. */
__attribute__((format(printf, 2, 3))) static char *read_text(char text[TEXT_SIZE],
                                                             const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, TEXT_SIZE, format, arguments);
    va_end(arguments);
    int file = file_open(text, O_RDONLY, 0);
    *text = '\0';
    if (file >= 0) {
        file_read_text(file, text, TEXT_SIZE);
        close(file);
    }
    return text;
}

struct host_processors host_processors(const char *root) {
    static const char directory[] = "sys/devices/system/cpu";
    char text[TEXT_SIZE];
    struct processors online = processors_parse(read_text(text, "%s/%s/online", root, directory));
    struct processors seen = {0};
    struct host_processors host = {.online = processors_count(&online)};
    for (int number = 0; number < MOST_PROCESSORS; number++) {
        if (!has(&online, number) || has(&seen, number))
            continue;
        if (!*read_text(text, "%s/%s/cpu%d/topology/thread_siblings_list", root, directory, number))
            return (struct host_processors){.online = host.online};
        struct processors core = processors_parse(text);
        processors_add(&seen, &core);
        host.cores++;
    }
    return host;
}

/* No limit is written as "max" in version 2, and as -1 in version 1. */
static double limit_of_group(const char *root, const char *group, bool is_version_2) {
    char text[TEXT_SIZE], *rest;
    long long quota, period;
    if (is_version_2) {
        quota = strtoll(read_text(text, "%s/sys/fs/cgroup%s/cpu.max", root, group), &rest, 10);
        period = strtoll(rest, NULL, 10);
    } else {
        read_text(text, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", root, group);
        quota = strtoll(text, NULL, 10);
        read_text(text, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", root, group);
        period = strtoll(text, NULL, 10);
    }
    return quota > 0 && period > 0 ? (double)quota / (double)period : 0;
}

static bool names_cpu_controller(char *controllers) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* A line is ID:CONTROLLERS:GROUP, with no controllers in version 2. The limits of the groups above
 * hold too, and a container may see its own group only as the topmost. */
double cgroup_processor_limit(const char *root) {
    char text[TEXT_SIZE], *lines = read_text(text, "%s/proc/self/cgroup", root);
    double least = 0;
    for (char *group; (group = strsep(&lines, "\n"));) {
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        bool is_version_2 = group && !*controllers;
        if (!group || !(is_version_2 || names_cpu_controller(controllers)))
            continue;
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            double limit = limit_of_group(root, group, is_version_2);
            least = limit > 0 && (least == 0 || limit < least) ? limit : least;
        }
    }
    return least;
}
