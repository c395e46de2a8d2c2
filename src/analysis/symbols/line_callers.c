#include "analysis/symbols/line_callers.h"

#include "analysis/symbols/short_names.h"
#include "base/hash.h"
#include "slog/tables/rows.h"

#include <stdio.h>

/* Paths may be cut off at any depth, so one that merely ends does not differ. */
struct line {
    uint64_t longest_site;
    size_t first_difference; /* the index of that frame, or 0 */
};

struct frame_cursor {
    struct symbols *symbols;
    const struct source_place *place;
    size_t index;
};

static struct frame_cursor frames_from(struct symbols *symbols, uint64_t site) {
    return (struct frame_cursor){symbols, symbols_place(symbols, site), 0};
}

/* NULL at the end. */
static const char *next_label(struct frame_cursor *cursor) {
    if (cursor->place && cursor->index == cursor->place->frame_count)
        *cursor = frames_from(cursor->symbols, cursor->place->site.caller);
    return cursor->place ? cursor->place->frames[cursor->index++].label : NULL;
}

static uint64_t line_key(struct symbols *symbols, uint64_t site) {
    return hash_span(0, span_of(symbols_label(symbols, site)));
}

static void add_path(struct symbols *symbols, struct line *line, uint64_t site) {
    struct frame_cursor known = frames_from(symbols, line->longest_site),
                        new = frames_from(symbols, site);
    for (size_t index = 0; !line->first_difference || index < line->first_difference; index++) {
        const char *known_label = next_label(&known), *new_label = next_label(&new);
        if (!known_label)
            line->longest_site = site;
        if (!known_label || !new_label)
            return;
        if (strcmp(known_label, new_label) != 0) {
            line->first_difference = index;
            return;
        }
    }
}

static void read_sites(struct line_callers *callers) {
    callers->has_read_sites = true;
    callers->lines = MAP_OF(struct line);
    callers->labels = MAP_OF(const char *);
    FOR_EACH_ROW(mpelog_site, site, callers->log, MPELOG_TABLE_SITE) {
        struct line *line = map_insert(&callers->lines, line_key(callers->symbols, site->id));
        if (line)
            add_path(callers->symbols, line, site->id);
        else
            fail_memory(callers->error);
    }
}

/* NULL if memory runs out. */
static const char *make_label(struct line_callers *callers, uint64_t site) {
    const struct line *line = map_find(&callers->lines, line_key(callers->symbols, site));
    size_t depth = line ? line->first_difference : 0;
    struct frame_cursor cursor = frames_from(callers->symbols, site);
    const char *own = next_label(&cursor), *caller = NULL;
    for (size_t index = 0; index < depth; index++)
        caller = next_label(&cursor);
    if (!caller)
        return own ? own : "";
    char *label;
    if (asprintf(&label, "%s" CALLER_SIGN "%s%s", own, depth > 1 ? "..." CALLER_SIGN : "", caller) <
        0)
        return NULL;
    const char *kept = text_set_keep(&callers->texts, label);
    free(label);
    return kept;
}

const char *line_callers_label(struct line_callers *callers, uint64_t site) {
    if (!callers->has_read_sites)
        read_sites(callers);
    const char **label = map_insert(&callers->labels, site);
    if (label && (*label || (*label = make_label(callers, site))))
        return *label;
    fail_memory(callers->error);
    return "";
}

void line_callers_free(struct line_callers *callers) {
    map_free(&callers->lines);
    map_free(&callers->labels);
    text_set_free(&callers->texts);
}
