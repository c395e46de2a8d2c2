/* The call paths that a thread has seen, so that a call finds its site without walking the stack.
 *
 * A walk depends only on where it starts and on the words of the stack that it reads. So a path is
 * kept with those words, and holds for a later call if they are unchanged. They are compared in the
 * order of the walk, and so no word is read that a new walk would not read too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { KNOWN_PATH_BITS = 12, MOST_KNOWN_WORDS = 1 << 14 };

struct stack_word {
    const uintptr_t *place;
    uintptr_t value;
};

struct known_path {
    const void *caller, *frame;
    uint64_t bits; /* of its site */
    const struct stack_word *end;
    bool is_permanent;         /* none of its code can be unloaded */
    struct stack_word words[]; /* the one at `end` never matches, which ends a comparison */
};

/* Zeroed, it is empty. */
struct known_paths {
    const struct known_path *index[1 << KNOWN_PATH_BITS];
    size_t count, used;
    struct stack_word room[MOST_KNOWN_WORDS];
};

static inline uint64_t known_path_key(const void *caller, const void *frame) {
    return ((uintptr_t)caller + ((uintptr_t)frame << 16)) * 0x9e3779b97f4a7c15U;
}

__attribute__((no_sanitize("address"))) static inline const struct stack_word *
first_changed_word(const struct known_path *path) {
    const struct stack_word *word = path->words;
    while (*word->place == word->value)
        word++;
    return word;
}

/* Looks in one place only, where most paths are. */
static inline const struct known_path *
known_paths_find_quickly(const struct known_paths *paths, const void *caller, const void *frame) {
    const struct known_path *path =
        paths->index[known_path_key(caller, frame) >> (64 - KNOWN_PATH_BITS)];
    return path && path->caller == caller && path->frame == frame &&
                   first_changed_word(path) == path->end
               ? path
               : NULL;
}

const struct known_path *known_paths_find(const struct known_paths *paths, const void *caller,
                                          const void *frame);
/* For the path that is on the stack now. All others are forgotten if there is no room. */
void known_paths_add(struct known_paths *paths, const struct known_path *path,
                     const struct stack_word *words, size_t count);
void known_paths_clear(struct known_paths *paths);
