#include "analysis/symbols/symbols.h"

#include "analysis/symbols/kept_names.h"
#include "analysis/symbols/own_frames.h"
#include "analysis/symbols/search_path.h"
#include "base/hash.h"
#include "slog/tables/rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct module {
    bool was_opened;
    struct binary *binary; /* NULL if it cannot be used */
    const char *note;      /* why not, or NULL */
};

/* How a site stands to the logging library, which depends on its callers. */
enum role {
    ROLE_UNKNOWN,
    ROLE_FOREIGN,
    ROLE_OWN,
    ROLE_PASSED_ON, /* the library has called it for the program */
    ROLE_OWN_WORK   /* the library has called it, or one of its callers, for itself */
};

struct entry {
    struct source_place place; /* with no frames until it is looked up */
    uint64_t first_reached_from;
    enum role role;
    const char *call; /* that the library was serving, or ""; not for a foreign one */
};

struct symbols {
    mpelog_file *log;
    struct error *error;
    bool has_read_sites;
    struct kept_names kept;
    struct map sites;   /* of struct entry, by id */
    struct map modules; /* by a hash of path and build id */
    struct map frames;  /* of frame_list, by a hash of module and offset */
    struct map shown;   /* of frame_list, by site, for those that differ from the above */
    ARRAY_OF(struct entry *) path;
    struct text_set texts, notes;
};

struct symbols *symbols_open(mpelog_file *log, struct error *error) {
    struct symbols *symbols = allocated(malloc(sizeof *symbols), error);
    if (!symbols)
        return NULL;
    *symbols = (struct symbols){.log = log,
                                .error = error,
                                .sites = MAP_OF(struct entry),
                                .modules = MAP_OF(struct module),
                                .frames = MAP_OF(frame_list),
                                .shown = MAP_OF(frame_list)};
    return symbols;
}

/* Only a damaged log has callers that lead in a circle. */
static void cut_circles(struct map *sites) {
    size_t position = 0;
    uint64_t id;
    for (struct entry *entry; (entry = map_next(sites, &position, &id));) {
        while (entry && !entry->first_reached_from) {
            entry->first_reached_from = id;
            struct entry *caller = map_find(sites, entry->place.site.caller);
            if (caller && caller->first_reached_from == id)
                entry->place.site.caller = 0;
            entry = caller;
        }
    }
}

static bool add_site(struct symbols *symbols, mpelog_site site) {
    site.module = text_set_keep(&symbols->texts, site.module);
    site.build_id = text_set_keep(&symbols->texts, site.build_id);
    struct entry *entry =
        site.module && site.build_id ? map_insert(&symbols->sites, site.id) : NULL;
    if (entry)
        entry->place.site = site;
    return entry;
}

static void read_sites(struct symbols *symbols) {
    symbols->has_read_sites = true;
    FOR_EACH_ROW(mpelog_site, site, symbols->log, MPELOG_TABLE_SITE)
        if (site->id && !add_site(symbols, *site))
            fail_memory(symbols->error);
    cut_circles(&symbols->sites);
    if (!kept_names_read(symbols->log, &symbols->kept))
        fail_memory(symbols->error);
}

static bool open_module(struct symbols *symbols, struct module *module, const mpelog_site *site) {
    struct error why = {0}, note = {0};
    module->was_opened = true;
    /* Code that was made while the program ran, or that the kernel mapped, has no file. */
    if (!strchr(site->module, '/'))
        return true;
    if (*site->build_id)
        module->binary = binary_find(site->module, site->build_id, &why);
    else
        fail(&why, "had no build id to know it by; link it with -Wl,--build-id");
    if (module->binary)
        return true;
    fail(&note, "only offsets are shown for %s, which %s", site->module, why.text);
    return (module->note = text_set_keep(&symbols->texts, note.text));
}

/* NULL if memory runs out. It lasts until the next call. */
static const struct module *module_of(struct symbols *symbols, const mpelog_site *site) {
    struct module *module = map_insert(&symbols->modules, module_key_of(site));
    return module && (module->was_opened || open_module(symbols, module, site)) ? module : NULL;
}

static bool add_label(struct symbols *symbols, struct source_frame *frame,
                      const mpelog_site *site) {
    char *where, *whole = NULL;
    if ((frame->line ? asprintf(&where, "%s:%" PRIu32, basename(frame->file), frame->line)
                     : asprintf(&where, "%s%s0x%" PRIx64, basename(site->module),
                                *site->module ? "+" : "", site->offset)) < 0)
        return false;
    if (!*frame->function || asprintf(&whole, "%s (%s)", frame->function, where) >= 0) {
        frame->label = text_set_keep(&symbols->texts, whole ? whole : where);
        free(whole);
    }
    free(where);
    return frame->label;
}

static bool look_up(struct symbols *symbols, const mpelog_site *site, frame_list *frames) {
    const struct module *module = module_of(symbols, site);
    if (module && module->binary)
        return binary_look_up(module->binary, site->offset, &symbols->texts, frames);
    return module && ARRAY_PUSH(*frames, (struct source_frame){"", "", 0, NULL});
}

/* If the log keeps no line, debugging information may have been installed since. */
static bool find_frames(struct symbols *symbols, const mpelog_site *site, frame_list *frames) {
    const struct kept_name *kept = kept_name_of(&symbols->kept, site);
    if (!(kept && kept->frames.items[0].line) && !look_up(symbols, site, frames))
        return false;
    if (kept && !(frames->count && tells_more(frames->items, kept->frames.items))) {
        frames->count = 0;
        for (size_t index = 0; index < kept->frames.count; index++)
            if (!ARRAY_PUSH(*frames, kept->frames.items[index]))
                return false;
    }
    for (size_t index = 0; index < frames->count; index++)
        if (!add_label(symbols, &frames->items[index], site))
            return false;
    return true;
}

/* Many sites differ only in their callers, and share their frames. The list has no items if memory
 * runs out. */
static frame_list frames_at(struct symbols *symbols, const mpelog_site *site) {
    frame_list *frames = map_insert(&symbols->frames, hash_word(module_key_of(site), site->offset));
    if (frames && frames->count == 0 && !find_frames(symbols, site, frames))
        frames->count = 0;
    return frames && frames->count ? *frames : (frame_list){0};
}

/* The one that was called, and not one that is inlined in it. NULL if memory runs out. */
static const char *function_at(struct symbols *symbols, const mpelog_site *site) {
    frame_list frames = frames_at(symbols, site);
    return frames.items ? ARRAY_LAST(frames).function : NULL;
}

static bool enter_library(struct symbols *symbols, struct entry *entry) {
    const char *function = function_at(symbols, &entry->place.site);
    uint32_t call = function ? text_set_add(&symbols->texts, call_served_by(function)) : NO_TEXT;
    if (call == NO_TEXT)
        return false;
    entry->call = symbols->texts.texts.items[call];
    entry->role = ROLE_OWN;
    return true;
}

/* Below a frame of the library, a site takes over that frame's caller. */
static bool find_role(struct symbols *symbols, struct entry *entry, const struct entry *caller) {
    mpelog_site *site = &entry->place.site;
    const struct kept_name *kept = kept_name_of(&symbols->kept, site);
    const struct module *module = kept ? NULL : module_of(symbols, site);
    if (!kept && !module)
        return false;
    bool is_own = is_own_module(site->module) ||
                  (kept ? kept->is_logging
                        : module->binary &&
                              binary_section_holds(module->binary, OWN_CODE_SECTION, site->offset));
    if (!caller || caller->role == ROLE_FOREIGN || caller->role == ROLE_PASSED_ON) {
        if (!is_own)
            entry->role = ROLE_FOREIGN;
        return !is_own || enter_library(symbols, entry);
    }
    entry->call = caller->call;
    site->caller = caller->place.site.caller;
    if (is_own || caller->role == ROLE_OWN_WORK) {
        entry->role = caller->role;
        return true;
    }
    const char *function = function_at(symbols, site);
    if (function)
        entry->role =
            is_own_work(site->module, function, entry->call) ? ROLE_OWN_WORK : ROLE_PASSED_ON;
    return function;
}

static bool find_roles(struct symbols *symbols, struct entry *innermost) {
    struct entry *caller = innermost;
    for (symbols->path.count = 0; caller && caller->role == ROLE_UNKNOWN;
         caller = map_find(&symbols->sites, caller->place.site.caller))
        if (!ARRAY_PUSH(symbols->path, caller))
            return false;
    for (size_t index = symbols->path.count; index-- > 0; caller = symbols->path.items[index])
        if (!find_role(symbols, symbols->path.items[index], caller))
            return false;
    return true;
}

/* Puts the program's call around the frames. The list has no items if memory runs out. */
static frame_list within_call(struct symbols *symbols, const struct entry *entry,
                              frame_list inner) {
    frame_list *frames = map_insert(&symbols->shown, entry->place.site.id);
    if (!frames)
        return (frame_list){0};
    frames->count = 0;
    for (size_t index = 0; index < inner.count; index++)
        if (!ARRAY_PUSH(*frames, inner.items[index]))
            return (frame_list){0};
    struct source_frame call = {entry->call, "", 0, entry->call};
    return !*entry->call || ARRAY_PUSH(*frames, call) ? *frames : (frame_list){0};
}

static frame_list frames_to_show(struct symbols *symbols, struct entry *entry) {
    if (entry->role == ROLE_OWN || entry->role == ROLE_OWN_WORK) {
        struct source_frame own_work = {OWN_WORK_LABEL, "", 0, OWN_WORK_LABEL};
        return within_call(symbols, entry, (frame_list){.items = &own_work, .count = 1});
    }
    if (!kept_name_of(&symbols->kept, &entry->place.site)) {
        const struct module *module = module_of(symbols, &entry->place.site);
        if (!module || (module->note && !text_set_keep(&symbols->notes, module->note)))
            return (frame_list){0};
        entry->place.is_unresolved = module->note;
    }
    frame_list frames = frames_at(symbols, &entry->place.site);
    /* MPI's function leaves no frame if it ends in a jump. */
    bool lacks_call = frames.items && entry->role == ROLE_PASSED_ON &&
                      !implements_call(ARRAY_LAST(frames).function, entry->call);
    return lacks_call ? within_call(symbols, entry, frames) : frames;
}

const struct source_place *symbols_place(struct symbols *symbols, uint64_t site) {
    if (site && !symbols->has_read_sites)
        read_sites(symbols);
    struct entry *entry = map_find(&symbols->sites, site);
    if (!entry)
        return NULL;
    if (!entry->place.frames && find_roles(symbols, entry)) {
        frame_list frames = frames_to_show(symbols, entry);
        entry->place.frames = frames.items;
        entry->place.frame_count = frames.count;
    }
    if (entry->place.frames)
        return &entry->place;
    fail_memory(symbols->error);
    return NULL;
}

const char *symbols_label(struct symbols *symbols, uint64_t site) {
    const struct source_place *place = symbols_place(symbols, site);
    return place ? place->frames[0].label : "";
}

const char *symbols_note(const struct symbols *symbols, size_t index) {
    return index < symbols->notes.texts.count ? symbols->notes.texts.items[index] : NULL;
}

static void free_frames(struct map *lists) {
    FOR_EACH_VALUE(frame_list, frames, lists)
        free(frames->items);
    map_free(lists);
}

void symbols_close(struct symbols *symbols) {
    if (!symbols)
        return;
    FOR_EACH_VALUE(struct module, module, &symbols->modules)
        binary_close(module->binary);
    free_frames(&symbols->frames);
    free_frames(&symbols->shown);
    free((void *)symbols->path.items);
    kept_names_free(&symbols->kept);
    map_free(&symbols->sites);
    map_free(&symbols->modules);
    text_set_free(&symbols->texts);
    text_set_free(&symbols->notes);
    free(symbols);
}
