#include "analysis/symbols/search_path.h"

#include <limits.h>
#include <stdio.h>

struct binary_search {
    const char *path, *build_id;
    struct binary *best;
};

static const char *search_path(void) {
    const char *text = getenv(SEARCH_PATH_VARIABLE);
    return text ? text : "";
}

bool has_search_path(void) {
    return *search_path();
}

static bool is_done(const struct binary_search *search) {
    return search->best && binary_has_lines(search->best);
}

static void try_file(struct binary_search *search, struct span place, const char *name,
                     const char *ending) {
    char path[3 * PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s%s%s", (int)place.size, place.data, *name ? "/" : "", name,
             ending);
    struct binary *found =
        is_done(search) ? NULL : binary_open(path, search->build_id, &(struct error){0});
    if (found && (!search->best || binary_has_lines(found))) {
        binary_close(search->best);
        search->best = found;
    } else {
        binary_close(found);
    }
}

static void try_place(struct binary_search *search, struct span place) {
    char by_id[PATH_MAX];
    snprintf(by_id, sizeof by_id, ".build-id/%.2s/%s", search->build_id,
             search->build_id + strnlen(search->build_id, 2));
    const char *names[] = {by_id, basename(search->path), search->path};
    try_file(search, place, "", "");
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        try_file(search, place, names[index], "");
        try_file(search, place, names[index], ".debug");
    }
}

struct binary *binary_find(const char *path, const char *build_id, struct error *why) {
    struct binary_search search = {path, build_id, binary_open(path, build_id, why)};
    for (const char *at = search_path(); *at && !is_done(&search);) {
        size_t size = strcspn(at, ":");
        if (size)
            try_place(&search, (struct span){at, size});
        at += size + (at[size] == ':');
    }
    return search.best;
}
