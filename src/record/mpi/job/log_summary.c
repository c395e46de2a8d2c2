#include "record/mpi/job/log_summary.h"

#include "base/text.h"
#include "record/notices/say.h"
#include "record/output/output_name.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_DIRECTORIES = 8 };

static const char *next_directory(const char *directory) {
    return directory + strlen(directory) + 1;
}

static void add_directory(struct log_summary *summary, const char *directory) {
    const char *end = summary->directories;
    int count = 0;
    for (; *end; end = next_directory(end), count++)
        if (strcmp(end, directory) == 0)
            return;
    size_t used = (size_t)(end - summary->directories), size = strlen(directory) + 1;
    if (count < MOST_DIRECTORIES && used + size < sizeof summary->directories)
        memcpy(summary->directories + used, directory, size);
    else
        summary->has_more_directories = true;
}

static void combine_summaries(void *into, const void *from) {
    struct log_summary *sum = into;
    const struct log_summary *other = from;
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

void log_summary_gather(struct log_summary *summary, struct network *network, int rank,
                        const char *directory, const struct error *error) {
    *summary = (struct log_summary){.logged = *directory != '\0',
                                    .failed = error->failed,
                                    .first_failed = rank,
                                    .first_error = *error};
    add_directory(summary, directory);
    if (!network)
        return;
    network_reduce(network, summary, &(struct log_summary){0}, sizeof *summary, combine_summaries);
    network_broadcast(network, summary, sizeof *summary);
}

void tell_failed_ranks(const struct log_summary *summary, int ranks, const char *fate) {
    if (summary->failed == 1)
        say("rank %d is %s: %s", summary->first_failed, fate, summary->first_error.text);
    else if (summary->failed > 1)
        say("%d of %d ranks are %s: %s", summary->failed, ranks, fate, summary->first_error.text);
}

/* False if they are too many for one line, or some are on the disks of other hosts. */
static bool list_directories(const struct log_summary *summary, char *words, size_t size) {
    size_t used = 0;
    for (const char *each = summary->directories; *each; each = next_directory(each)) {
        used += (size_t)snprintf(words + used, size - used, " %s", shell_word(each).text);
        if (used >= size || access(each, R_OK) != 0)
            return false;
    }
    return !summary->has_more_directories;
}

void suggest_offline_merge(const struct log_summary *summary, const char *reason,
                           const char *output) {
    char directories[PATH_MAX] = "";
    struct shell_word file = shell_word(suggested_output(output, summary->directories).text);
    if (list_directories(summary, directories, sizeof directories))
        say("%s; to merge them: mpelog merge%s -o %s", reason, directories, file.text);
    else
        say("%s; to merge them, run 'mpelog collect DIR' on each host, then: mpelog merge DIR -o "
            "%s",
            reason, file.text);
}
