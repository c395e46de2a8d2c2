#include "model/name_words.h"

#include "mpelog.h"

#include <fnmatch.h>
#include <strings.h>

struct span next_name_word(const char **list, const char *separators) {
    *list += strspn(*list, NAME_WORD_SEPARATORS);
    struct span word = {*list, strcspn(*list, separators)};
    *list += word.size;
    while (word.size && strchr(NAME_WORD_BLANKS, word.data[word.size - 1]))
        word.size--;
    return word;
}

static bool is_or_matches(const char *word, const char *name) {
    return strcasecmp(word, name) == 0 || fnmatch(word, name, FNM_CASEFOLD) == 0;
}

bool name_word_fits(const char *word, const char *name, uint32_t family) {
    if (strcasecmp(word, "p2p") == 0 && family >= MPELOG_FAMILY_SEND &&
        family <= MPELOG_FAMILY_REQUEST)
        return true;
    return strcasecmp(word, "all") == 0 ||
           (family != NO_FAMILY && strcasecmp(word, mpelog_family_word(family)) == 0) ||
           is_or_matches(word, name) ||
           (strncmp(name, "MPI_", 4) == 0 && is_or_matches(word, name + 4));
}
