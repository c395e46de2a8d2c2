#include "selection.h"

#include "analysis/profile/profile.h"
#include "slog/tables/rows.h"
#include "tools/mpelog/cli/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

struct resolver {
    struct filter *filter;
    mpelog_file *const *logs;
    size_t count;
};

static bool fits_any_name(const struct resolver *resolver, const struct name_glob *glob) {
    for (size_t index = 0; index < resolver->count; index++)
        for (uint32_t id = 0; id < mpelog_name_count(resolver->logs[index]); id++) {
            const mpelog_name *name = mpelog_name_at(resolver->logs[index], id);
            if (glob_fits(glob, name->text, name->family))
                return true;
        }
    return false;
}

static bool names_outside(const char *word) {
    return strcasecmp(word, "outside") == 0 || strcasecmp(word, "outside MPI") == 0 ||
           strcasecmp(word, outside_label(false)) == 0 ||
           strcasecmp(word, outside_label(true)) == 0;
}

/* An exact match comes first. Returns whether the glob fits anything. */
static bool resolve_word(const struct resolver *resolver, struct name_glob *glob) {
    if (fits_any_name(resolver, glob))
        return glob->is_met = true;
    if (names_outside(glob->text))
        return resolver->filter->names_outside = glob->is_met = true;
    glob->is_word = true;
    return glob->is_met = fits_any_name(resolver, glob);
}

/* A name may hold blanks, so they part words only if each could be meant. */
static bool is_list_with_blanks(const struct resolver *resolver, const char *text) {
    bool is_list = strpbrk(text, NAME_WORD_BLANKS);
    for (struct span word; is_list && (word = next_name_word(&text, NAME_WORD_BLANKS)).size;) {
        struct name_glob glob = {.text = copy_text(word), .is_word = true};
        is_list = strncasecmp(glob.text, "MPI_", 4) == 0 || fits_any_name(resolver, &glob);
        free(glob.text);
    }
    return is_list;
}

static void split(struct filter *filter, size_t index, const char *separators) {
    const char *text = filter->globs.items[index].text;
    for (struct span word; (word = next_name_word(&text, separators)).size;) {
        struct name_glob part = {.text = copy_text(word),
                                 .whole = filter->globs.items[index].whole};
        if (!ARRAY_PUSH(filter->globs, part))
            out_of_memory();
        filter->globs.items[index].is_split = true;
    }
}

/* The parts of a glob come later in the list, and are resolved in their turn. */
void resolve_names(struct request *request, mpelog_file *const *logs, size_t count) {
    struct filter *filter = &request->filter;
    struct resolver resolver = {filter, logs, count};
    for (size_t index = 0; index < filter->globs.count; index++) {
        struct name_glob *glob = &filter->globs.items[index];
        if (resolve_word(&resolver, glob))
            continue;
        const char *rest = glob->text;
        if (next_name_word(&rest, ",").size < strlen(glob->text))
            split(filter, index, ",");
        else if (is_list_with_blanks(&resolver, glob->text))
            split(filter, index, NAME_WORD_BLANKS);
    }
}

struct rank_list missing_ranks(mpelog_file *log, const struct filter *filter) {
    int32_t ranks = mpelog_run_of(log)->ranks;
    bool *is_present = calloc((size_t)ranks + 1, sizeof *is_present);
    if (!is_present)
        out_of_memory();
    FOR_EACH_ROW(mpelog_rank, row, log, MPELOG_TABLE_RANK)
        if (row->rank >= 0 && row->rank < ranks)
            is_present[row->rank] = true;
    struct rank_list missing = {0};
    for (int32_t rank = 0; rank < ranks && !mpelog_error(log); rank++)
        if (!is_present[rank] && (!filter || filter_meets_ranks(filter, rank, rank)))
            rank_list_add(&missing, rank);
    free(is_present);
    return missing;
}

static void remark_on_ranks(const struct filter *filter, mpelog_file *log, const char *path) {
    int32_t ranks = mpelog_run_of(log)->ranks;
    struct rank_list missing = missing_ranks(log, filter);
    if (missing.count)
        remark("%s has no log of rank%s %s", path, plural(missing.count), missing.text);
    for (size_t index = 0; index < filter->ranks.count; index++) {
        struct rank_range range = filter->ranks.items[index];
        int32_t first = range.first > ranks ? range.first : ranks;
        if (first == range.last)
            remark("%s has no rank %d; its last is %d", path, first, ranks - 1);
        else if (first < range.last)
            remark("%s has no ranks %d-%d; its last is %d", path, first, range.last, ranks - 1);
    }
}

void remark_on_selection(const struct request *request, mpelog_file *const *logs, size_t count) {
    const struct filter *filter = &request->filter;
    /* Where both go to one place, these lines are to come last. */
    fflush(stdout);
    for (size_t index = 0; index < filter->globs.count; index++) {
        const struct name_glob *glob = &filter->globs.items[index];
        if (!glob->is_met && !glob->is_split && !filter->globs.items[glob->whole].is_met)
            remark("no name in %s matches '%.200s'", count == 1 ? request->path : "either log",
                   glob->text);
    }
    for (size_t index = 0; filter->ranks.count && index < count; index++)
        remark_on_ranks(filter, logs[index], request->operands.items[index]);
}
