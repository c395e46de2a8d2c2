#include "analysis/source_notes.h"

#include "base/units.h"
#include "slog/tables/rows.h"

#include <stdio.h>
#include <string.h>

struct reason {
    char source[32], text[256];
    uint64_t ranks;
    int32_t rank;
};

static void copy_plain(char *to, size_t room, const char *from) {
    for (size_t at = 0; at + 1 < room && from[at]; at++)
        to[at] = (char)(from[at] >= ' ' && from[at] <= '~' ? from[at] : '?');
}

static bool is_same(const struct reason *one, const struct reason *other) {
    return strcmp(one->source, other->source) == 0 && strcmp(one->text, other->text) == 0;
}

struct source_notes source_notes_read(mpelog_file *log, const struct filter *filter) {
    struct reason reasons[MOST_SOURCE_SENTENCES];
    struct source_notes notes = {0};
    FOR_EACH_ROW(mpelog_source_note, row, log, MPELOG_TABLE_SOURCE_NOTE) {
        if (!filter_meets_ranks(filter, row->rank, row->rank))
            continue;
        struct reason reason = {.rank = row->rank};
        copy_plain(reason.source, sizeof reason.source, row->source);
        copy_plain(reason.text, sizeof reason.text, row->reason);
        size_t at = 0;
        while (at < notes.count && !is_same(&reasons[at], &reason))
            at++;
        if (at == notes.count && at < MOST_SOURCE_SENTENCES)
            reasons[notes.count++] = reason;
        if (at < notes.count)
            reasons[at].ranks++;
    }
    for (size_t at = 0; at < notes.count; at++) {
        const struct reason *reason = &reasons[at];
        char ranks[48];
        if (reason->ranks == 1)
            snprintf(ranks, sizeof ranks, "rank %d", reason->rank);
        else
            snprintf(ranks, sizeof ranks, "%.30s ranks", count_label(reason->ranks).text);
        snprintf(notes.sentences[at], sizeof notes.sentences[at],
                 "The source %.31s was off on %s, wholly or in part: %.255s.", reason->source,
                 ranks, reason->text);
    }
    return notes;
}
