#include "row_cut.h"

#include "model/record.h"
#include "output.h"

void row_cut_add(struct row_cut *cut, uint64_t size) {
    if (cut->most && !ARRAY_PUSH(cut->sizes, size))
        out_of_memory();
}

static int largest_first(const void *left, const void *right) {
    return THREE_WAY(*(const uint64_t *)right, *(const uint64_t *)left);
}

static void find_least(struct row_cut *cut) {
    size_t shown = cut->sizes.count < cut->most ? cut->sizes.count : cut->most;
    ARRAY_SORT(cut->sizes, largest_first);
    cut->least = cut->sizes.items[shown - 1];
    for (size_t at = 0; at < shown; at++)
        cut->ties += cut->sizes.items[at] == cut->least;
    ARRAY_FREE(cut->sizes);
}

bool row_cut_shows(struct row_cut *cut, uint64_t size) {
    if (cut->sizes.count)
        find_least(cut);
    if (!cut->most || size > cut->least)
        return true;
    bool is_shown = size == cut->least && cut->ties > 0;
    cut->ties -= is_shown;
    cut->hidden += !is_shown;
    return is_shown;
}

void row_cut_print(const struct row_cut *cut, const char *what) {
    if (cut->hidden)
        printf("Not shown: %s smaller %s%s; --all lists every one.\n",
               count_label(cut->hidden).text, what, plural(cut->hidden));
}
