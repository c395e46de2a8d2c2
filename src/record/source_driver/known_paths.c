#include "record/source_driver/known_paths.h"

#include <string.h>

enum {
    MOST_PATHS = 1 << (KNOWN_PATH_BITS - 1),
    HEAD_WORDS =
        (sizeof(struct known_path) + sizeof(struct stack_word) - 1) / sizeof(struct stack_word)
};

/* The place of the path that is on the stack, or a free one. Where a path with the same start
 * differs, the word that is there now leads on. So many callers of one wrapper need no list. */
__attribute__((no_sanitize("address"))) static inline size_t
place_of(const struct known_paths *paths, const void *caller, const void *frame) {
    for (uint64_t key = known_path_key(caller, frame);;
         key = ((key ^ key >> 29) + 1) * 0x9e3779b97f4a7c15U) {
        size_t place = key >> (64 - KNOWN_PATH_BITS);
        const struct known_path *path = paths->index[place];
        if (!path)
            return place;
        if (path->caller != caller || path->frame != frame)
            continue;
        const struct stack_word *word = first_changed_word(path);
        if (word == path->end)
            return place;
        key += *word->place;
    }
}

const struct known_path *known_paths_find(const struct known_paths *paths, const void *caller,
                                          const void *frame) {
    return paths->index[place_of(paths, caller, frame)];
}

void known_paths_add(struct known_paths *paths, const struct known_path *path,
                     const struct stack_word *words, size_t count) {
    static const uintptr_t zero;
    size_t size = HEAD_WORDS + count + 1;
    if (paths->count == MOST_PATHS || paths->used + size > MOST_KNOWN_WORDS)
        known_paths_clear(paths);
    struct known_path *copy = (struct known_path *)&paths->room[paths->used];
    *copy = *path;
    memcpy(copy->words, words, count * sizeof *words);
    copy->words[count] = (struct stack_word){&zero, 1};
    copy->end = &copy->words[count];
    paths->used += size;
    paths->count++;
    paths->index[place_of(paths, path->caller, path->frame)] = copy;
}

void known_paths_clear(struct known_paths *paths) {
    memset(paths->index, 0, sizeof paths->index);
    paths->count = paths->used = 0;
}
