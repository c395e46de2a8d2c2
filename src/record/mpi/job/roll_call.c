#include "record/mpi/job/roll_call.h"

#include "base/text.h"
#include "record/notices/say.h"
#include "record/output/places.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_DIRECTORIES = 8 };

static const char *next_directory(const char *directory) {
    return directory + strlen(directory) + 1;
}

static void add_directory(struct roll_call *roll, const char *directory) {
    const char *end = roll->directories;
    int count = 0;
    for (; *end; end = next_directory(end), count++)
        if (strcmp(end, directory) == 0)
            return;
    size_t used = (size_t)(end - roll->directories), size = strlen(directory) + 1;
    if (count < MOST_DIRECTORIES && used + size < sizeof roll->directories)
        memcpy(roll->directories + used, directory, size);
    else
        roll->has_more_directories = true;
}

static void combine_rolls(void *into, const void *from) {
    struct roll_call *sum = into;
    const struct roll_call *other = from;
    if (other->failed > 0 && (sum->failed == 0 || other->first_failed < sum->first_failed)) {
        sum->first_failed = other->first_failed;
        sum->first_error = other->first_error;
    }
    sum->logged += other->logged;
    sum->failed += other->failed;
    sum->has_more_directories |= other->has_more_directories;
    for (const char *each = other->directories; *each; each = next_directory(each))
        add_directory(sum, each);
}

void take_roll_call(struct roll_call *roll, struct network *network, int rank,
                    const char *directory, const struct error *error) {
    *roll = (struct roll_call){.logged = *directory != '\0',
                               .failed = error->failed,
                               .first_failed = rank,
                               .first_error = *error};
    add_directory(roll, directory);
    if (!network)
        return;
    network_reduce(network, roll, &(struct roll_call){0}, sizeof *roll, combine_rolls);
    network_broadcast(network, roll, sizeof *roll);
}

void tell_failed_ranks(const struct roll_call *roll, int ranks, const char *fate) {
    if (roll->failed == 1)
        say("rank %d is %s: %s", roll->first_failed, fate, roll->first_error.text);
    else if (roll->failed > 1)
        say("%d of %d ranks are %s: %s", roll->failed, ranks, fate, roll->first_error.text);
}

/* False if they are too many for one line, or some are on the disks of other hosts. */
static bool list_directories(const struct roll_call *roll, char *words, size_t size) {
    size_t used = 0;
    for (const char *each = roll->directories; *each; each = next_directory(each)) {
        used += (size_t)snprintf(words + used, size - used, " %s", shell_word(each).text);
        if (used >= size || access(each, R_OK) != 0)
            return false;
    }
    return !roll->has_more_directories;
}

void suggest_offline_merge(const struct roll_call *roll, const char *reason, const char *output) {
    char places[PATH_MAX] = "";
    struct shell_word file = shell_word(suggested_output(output, roll->directories).text);
    if (list_directories(roll, places, sizeof places))
        say("%s; to merge them: mpelog merge%s -o %s", reason, places, file.text);
    else
        say("%s; to merge them, run 'mpelog collect DIR' on each host, then: mpelog merge DIR -o "
            "%s",
            reason, file.text);
}
